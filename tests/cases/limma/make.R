# Simulates the tables in this folder, and adds limma's results. Run it here: Rscript make.R
library(limma)
set.seed(1)
save <- function(table, name) write.table(table, name, sep = "\t", quote = FALSE, row.names = FALSE)

n <- 240
design <- expand.grid(batch = c("x", "y", "z"), time = c(0, 1, 2), sample = c("a", "b"))[-c(3, 8, 9), ]
condition <- as.integer(interaction(design$time, design$sample))
level <- runif(n, 2, 12)
noise <- sqrt(exp(-level / 4) * 6 / rchisq(n, 6))
effects <- matrix(rnorm(n * 6), n) * (runif(n) < 0.3)
batches <- matrix(rnorm(n * 3, sd = 0.3), n)
values <- level + effects[, condition] + batches[, design$batch] + noise * rnorm(n * nrow(design))
values <- round(values, 2)
# The gaps leave every condition a value, so that limma can estimate every coefficient.
spare <- which(duplicated(condition))
for (gene in 1:60) values[gene, sample(spare, 1 + gene %% 2)] <- NA
colnames(values) <- paste0("c", seq_len(ncol(values)))
design$weight <- round(runif(6, 0.5, 2), 2)[condition]
save(design, "design.tsv")

# With gaps or weights limma only approximates F, so there it comes from lm and limma's variances.
p_values <- function(nuisance, weights) {
  x <- function(terms) model.matrix(as.formula(paste("~", terms, nuisance)), design)
  full <- x("sample * factor(time)")
  fit <- eBayes(lmFit(values, full, weights = weights), trend = TRUE)
  of_time <- grepl("time", colnames(full))
  of_sample <- grepl("sample", colnames(full))
  tests <- list(overall = of_time | of_sample, change = of_time, differs = of_sample, interaction = of_time & of_sample)
  sapply(tests, function(tested) {
    p <- topTable(fit, coef = which(tested), number = Inf, sort.by = "none")$P.Value
    for (gene in which(rowSums(is.na(values)) > 0 | any(weights != 1))) {
      own <- lm(values[gene, ] ~ 0 + full, weights = weights)
      b <- coef(own)[tested]
      f <- b %*% solve(summary(own)$cov.unscaled[tested, tested], b) / sum(tested) / fit$s2.post[gene]
      p[gene] <- pf(f, sum(tested), fit$df.total[gene], lower.tail = FALSE)
    }
    signif(p, 7)
  })
}
plain <- p_values("", rep(1, nrow(design)))
adjusted <- p_values("+ batch", design$weight)
save(data.frame(values, plain = plain, adjusted = adjusted), "tests.tsv")

df <- sample(2:5, n, replace = TRUE)
variance <- signif(noise^2 * rchisq(n, df) / df, 4)
level <- round(level, 2)
post <- signif(squeezeVar(variance, df)$var.post, 11)
post_trend <- signif(squeezeVar(variance, df, covariate = level)$var.post, 11)
save(data.frame(var = variance, df, mean = level, post, post_trend), "variances.tsv")
