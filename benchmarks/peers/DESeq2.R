suppressMessages(library(DESeq2))
source("common.R")

models <- linear_models()
libraries <- data.frame(row.names = models$columns)
counts <- DESeqDataSetFromMatrix(values[genes, models$columns], libraries, models$full)
fit <- DESeq(
  counts, "LRT",
  full = models$full, reduced = models$reduced,
  parallel = TRUE, BPPARAM = BiocParallel::MulticoreParam(cores)
)
table <- as.data.frame(results(fit, alpha = 0.05))
save_calls(data.frame(method = "DESeq2, LRT", gene = genes, q = table$padj, table))
