# What the drivers share. timing_peers.py runs each as
#   Rscript DRIVER DATA SHEET GENES OUT SOURCES SETTING
# GENES lists those to test. SETTING is the control's name, or the period.
# OUT gets the columns `method`, `gene` and `q`, and `time` where a method gives one.
given <- as.list(commandArgs(trailingOnly = TRUE))
names(given) <- c("data", "sheet", "genes", "out", "sources", "setting")
sheet <- read.delim(given$sheet)
values <- as.matrix(read.delim(given$data, row.names = 1, check.names = FALSE, quote = ""))
genes <- readLines(given$genes)
cores <- parallel::detectCores()

# Each library once, and models with and without the response: the change over time, less the
# control's. Donors are blocks.
linear_models <- function() {
  sheet <- sheet[!duplicated(sheet$column), ]
  later <- model.matrix(~ factor(time), sheet)[, -1]
  reduced <- model.matrix(if (is.null(sheet$donor)) ~1 else ~donor, sheet)
  if (given$setting %in% sheet$condition) reduced <- cbind(reduced, later)
  response <- later * (sheet$condition != given$setting)
  colnames(response) <- paste0("response", seq_len(ncol(response)))
  list(columns = sheet$column, reduced = reduced, full = cbind(reduced, response))
}

read_sources <- function() {
  for (file in list.files(file.path(given$sources, "R"), "[.]R$", full.names = TRUE)) source(file)
  # An installed package is byte code. R would make that on first use, but not in a forked worker.
  for (name in lsf.str(.GlobalEnv)) assign(name, compiler::cmpfun(get(name)), .GlobalEnv)
}

save_calls <- function(table) {
  write.table(table, given$out, sep = "\t", quote = FALSE, row.names = FALSE)
}
