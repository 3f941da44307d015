for (name in c("BiocParallel", "compiler", "DESeq2", "Matrix")) {
  suppressMessages(library(name, character.only = TRUE))
}
source("common.R")
read_sources()

# It fits a curve to each arm, so both get a shared time 0, and under names of their own.
counts <- values[, sheet$column]
colnames(counts) <- make.unique(sheet$column)
is_control <- sheet$condition == given$setting
annotation <- data.frame(
  Sample = colnames(counts), Condition = ifelse(is_control, "control", "case"), Time = sheet$time
)
annotation$Batch <- sheet$donor
# From all genes, so that a sample of them is normalised as well as the whole would be.
depths <- estimateSizeFactorsForMatrix(counts)
fit <- runImpulseDE2(
  counts[genes, ], annotation,
  boolCaseCtrl = any(is_control), vecConfounders = if (!is.null(sheet$donor)) "Batch",
  scaNProc = cores, vecSizeFactorsExternal = depths, boolVerbose = FALSE
)

# As gpulag defines it: when the change, on the linear scale, first reaches half of its extreme.
half_time <- function(gene) {
  times <- seq(min(sheet$time), max(sheet$time), length.out = 281)
  curve <- evalImpulse(gene$lsImpulseFit$vecImpulseParam, times)
  ratios <- curve / curve[1]
  extreme <- ratios[which.max(abs(log(ratios)))]
  times[which((ratios - 1) / (extreme - 1) >= 0.5)[1]]
}
table <- data.frame(method = "ImpulseDE2", gene = genes, q = fit$dfImpulseDE2Results[genes, "padj"])
if (!any(is_control)) table$time <- sapply(get_lsModelFits(fit)$case, half_time)[genes]
save_calls(table)
