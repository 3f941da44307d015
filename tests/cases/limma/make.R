# Simulates the tables in this folder, and adds limma's results. Run it here: Rscript make.R
library(limma)
set.seed(1)

save <- function(table, name) {
  write.table(table, paste0(name, ".tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
}
save_case <- function(name, design, values, ...) {
  save(design, paste0(name, "_design"))
  save(data.frame(values, lapply(list(...), signif, 6)), name)
}
deviations <- function(level) sqrt(exp(-level / 4) * 6 / rchisq(length(level), 6))
# An effect for each gene and level of a factor, as [gene, library].
effects <- function(n, factor, sd) {
  factor <- factor(factor)
  (matrix(rnorm(n * nlevels(factor)), n) * sd)[, factor]
}
# Low genes are noisier, and 30% of all genes differ between the conditions.
simulate <- function(n, condition, weight = 1, subject = NULL) {
  level <- runif(n, 2, 12)
  sd <- deviations(level)
  noise <- effects(n, seq_along(condition), sd) / rep(sqrt(weight), each = n)
  if (!is.null(subject)) noise <- noise + effects(n, subject, sd)
  values <- level + effects(n, condition, runif(n) < 0.3) + noise
  colnames(values) <- paste0("c", seq_along(condition))
  values
}
f_test <- function(fit, coef = NULL) topTable(fit, coef, number = Inf, sort.by = "none")$P.Value
# Which columns of `sample * factor(time)` each of the four tests removes.
nested_tests <- function(x) {
  time <- grepl("time", colnames(x))
  sample <- grepl("sample", colnames(x))
  list(overall = time | sample, change = time, differs = sample, interaction = time & sample)
}

# Gaps and unequal replicates, with a batch, a covariate and weights.
n <- 120
design <- expand.grid(batch = c("x", "y", "z"), time = 0:2, sample = c("a", "b"))[-c(3, 8, 9), ]
design$rin <- round(runif(nrow(design), 6, 10), 1)
design$weight <- round(runif(nrow(design), 0.5, 2), 2)
condition <- interaction(design$time, design$sample)
values <- simulate(n, condition) + effects(n, design$batch, 0.3)
values <- round(values + outer(rnorm(n, sd = 0.1), design$rin - 8), 2)
# The gaps leave every condition a value, so that limma can estimate every coefficient.
spare <- which(duplicated(condition))
for (gene in 1:40) values[gene, sample(spare, 1 + gene %% 2)] <- NA

with_gaps <- function(nuisance, weights = rep(1, nrow(design))) {
  x <- model.matrix(as.formula(paste("~ sample * factor(time)", nuisance)), design)
  fit <- eBayes(lmFit(values, x, weights = weights), trend = TRUE)
  p_values <- sapply(nested_tests(x), function(tested) {
    p <- f_test(fit, which(tested))
    # In a table with gaps, limma's F takes the coefficients' correlation from the whole, unweighted
    # design. Where that is not the gene's own, F comes from lm and limma's moderated variance.
    for (gene in which(rowSums(is.na(values)) > 0 | any(weights != 1))) {
      own <- lm(values[gene, ] ~ 0 + x, weights = weights)
      b <- coef(own)[tested]
      f <- b %*% solve(summary(own)$cov.unscaled[tested, tested], b) / sum(tested)
      p[gene] <- pf(f / fit$s2.post[gene], sum(tested), fit$df.total[gene], lower.tail = FALSE)
    }
    p
  })
  cbind(p_values, variance = fit$s2.post)
}
save_case(
  "gaps", design, values,
  plain = with_gaps(""), batch = with_gaps("+ batch"), covariate = with_gaps("+ rin"),
  all = with_gaps("+ batch + rin", design$weight)
)

# Three donors, each in a control and two treatments that share time 0. Two libraries are poor.
n <- 150
design <- expand.grid(subject = 1:3, time = 0:3, sample = c("control", "a", "b"))
design <- design[design$time > 0 | design$sample == "control", ]
design$weight <- round(exp(rnorm(nrow(design), sd = 0.4)), 2)
design$weight[c(8, 20)] <- c(0.1, 0.2)
condition <- factor(paste0(design$sample, design$time))
values <- round(simulate(n, condition, design$weight) + effects(n, design$subject, 0.5), 2)

x <- model.matrix(~ 0 + condition + factor(subject), design)
colnames(x) <- make.names(sub("^condition", "", colnames(x)))
blocks <- lmFit(values, x, weights = design$weight)
contrast <- function(...) {
  eBayes(contrasts.fit(blocks, makeContrasts(contrasts = c(...), levels = x)), trend = TRUE)
}
less <- function(one, other) sprintf("%s%d - %s%d", one, 1:3, other, 1:3)
a <- contrast(less("a", "control"))
by_time <- function(table) `colnames<-`(table, 1:3)
save_case(
  "crossed", cbind(design, array_weight = signif(arrayWeights(values, x), 4)), values,
  a = f_test(a), b = f_test(contrast(less("b", "control"))),
  change = f_test(contrast(less("a", "control"), less("b", "control"))),
  differs = f_test(contrast(less("a", "b"))),
  estimate = by_time(a$coefficients), error = by_time(a$stdev.unscaled * sqrt(a$s2.post)),
  p = by_time(a$p.value)
)

# Four subjects in each of two groups. Half of a gene's variance lies between subjects.
n <- 200
design <- expand.grid(time = 0:2, subject = 1:8)
design$sample <- ifelse(design$subject <= 4, "a", "b")
values <- round(simulate(n, paste(design$sample, design$time), subject = design$subject), 2)
x <- model.matrix(~ sample * factor(time), design)
correlation <- duplicateCorrelation(values, x, block = design$subject)$consensus.correlation
fit <- eBayes(lmFit(values, x, block = design$subject, correlation = correlation), trend = TRUE)
p_values <- sapply(nested_tests(x), function(tested) f_test(fit, which(tested)))
save_case("nested", design, values, blocks = p_values)

# The trend has fewer knots with few genes.
save(do.call(rbind, lapply(c(5, 12, 40, 150, 240), function(genes) {
  mean <- round(runif(genes, 2, 12), 2)
  df <- sample(2:5, genes, replace = TRUE)
  var <- signif(deviations(mean)^2 * rchisq(genes, df) / df, 4)
  post <- function(...) signif(squeezeVar(var, df, ...)$var.post, 9)
  data.frame(genes, var, df, mean, post = post(), post_trend = post(covariate = mean))
})), "variances")

writeLines(c(paste("limma", packageVersion("limma")), paste("R", getRversion())), "versions.txt")
