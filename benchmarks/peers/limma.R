suppressMessages(library(edgeR))
source("common.R")

models <- linear_models()
counts <- calcNormFactors(DGEList(values[genes, models$columns]))
fit <- eBayes(lmFit(voom(counts, models$full), models$full))
table <- topTable(fit, grep("response", colnames(fit)), number = Inf, sort.by = "none")
save_calls(data.frame(method = "limma-voom", gene = genes, q = table$adj.P.Val, table))
