# Simulates data.csv, and writes partykit's trees on it to splits.csv and leaves.csv. Run it in this folder.
# The stored files are from partykit 1.2-27. Its survival trees need coin.
suppressMessages(library(partykit))
set.seed(1)
n <- 240
d <- data.frame(
  depth = round(runif(n), 3), slope = round(rnorm(n), 2), visits = rpois(n, 2), gappy = round(rnorm(n), 2),
  soil = factor(sample(letters[1:5], n, TRUE)), site = factor(sample(LETTERS[1:4], n, TRUE)),
  count = sample(3, n, TRUE)
)
signal <- 2 * (d$depth > 0.5) + 1.5 * (d$soil %in% c("b", "e")) + 0.6 * d$slope + 0.6 * d$gappy
noisy <- function() signal + rnorm(n, sd = 0.8)
d$mass <- round(noisy(), 2)
d$length <- round(noisy() + 0.5 * d$visits, 2)
d$present <- factor(ifelse(noisy() > 1.6, "yes", "no"))
d$stage <- cut(noisy(), c(-Inf, 0.8, 2.4, Inf), c("egg", "larva", "adult"))
d$grade <- as.ordered(d$stage)
d$time <- ceiling(100 * rexp(n, exp(signal - 2)))
d$event <- rbinom(n, 1, 0.8)
d$gappy[sample(n, 40)] <- NA
write.csv(d, "data.csv", row.names = FALSE, quote = FALSE, na = "")

fit <- function(response, ..., minsplit = 20) {
  formula <- as.formula(paste(response, "~ depth + slope + visits + gappy + soil"))
  do.call(ctree, list(formula, d, ..., control = ctree_control(majority = TRUE, minsplit = minsplit)))
}
trees <- list(
  number = fit("mass"), two_numbers = fit("mass + length"), two_classes = fit("present"),
  three_classes = fit("stage"), ordinal = fit("grade"), survival = fit("survival::Surv(time, event)"),
  counts = fit("present", weights = d$count),
  # In a node of 21 rows, one of them alone in its block, partykit gives 17.8 where the definition gives 8.1.
  blocks = fit("mass", cluster = d$site, minsplit = 30)
)

splits_of <- function(case) {
  tree <- trees[[case]]
  inner <- setdiff(nodeids(tree), nodeids(tree, terminal = TRUE))
  do.call(rbind, nodeapply(tree, inner, function(node) {
    feature <- names(tree$data)[varid_split(split_node(node))]
    test <- info_node(node)$criterion[, feature]
    size <- sum(tree[[id_node(node)]]$fitted[["(weights)"]])
    data.frame(case, n = size, feature, statistic = test[["statistic"]], p_value = test[["p.value"]])
  }))
}
write.csv(do.call(rbind, lapply(names(trees), splits_of)), "splits.csv", row.names = FALSE, quote = FALSE)
write.csv(sapply(trees, function(tree) tree$fitted[["(fitted)"]]), "leaves.csv", row.names = FALSE, quote = FALSE)
