MPinv <- gnm::MPinv
source("common.R")
read_sources()

# gpulag is told the period, so MetaCycle is too. Its manual advises that for phases.
period <- as.numeric(given$setting)
fit <- meta2d(
  "table",
  filestyle = "txt", inDF = data.frame(genes, values[genes, sheet$column]),
  timepoints = sheet$time, minper = period, maxper = period, ARSdefaultPer = period,
  outputFile = FALSE, releaseNote = FALSE, parallelize = TRUE, nCores = cores
)$meta

calls <- function(method, q, time) {
  data.frame(method = paste("MetaCycle,", method), gene = fit$CycID, q, time)
}
# meta2d combines three tests of the same values as if they were independent. Each is shown too.
save_calls(rbind(
  calls("meta2d", fit$meta2d_BH.Q, fit$meta2d_phase),
  calls("ARSER alone", fit$ARS_BH.Q, fit$ARS_adjphase),
  calls("JTK_CYCLE alone", fit$JTK_BH.Q, fit$JTK_adjphase),
  calls("Lomb-Scargle alone", fit$LS_BH.Q, fit$LS_adjphase)
))
