# Writes expected.json from data.csv, which is hohkit.datasets.make_effects(24, raw=True, random_state=3) with
# random counts and correlations beside it. Run in this folder, with metafor 4.8.0 and clubSandwich 0.5.8.
suppressMessages({library(metafor); library(clubSandwich)})
d <- read.csv("data.csv")
numbers <- function(x) paste0("[", paste(ifelse(is.na(x), "null", sprintf("%.10g", x)), collapse = ", "), "]")
object <- function(x) paste0("{", paste0('"', names(x), '": ', unlist(x), collapse = ",\n"), "}")

means <- function(code) escalc(code, m1i = m1i, sd1i = sd1i, n1i = n1i, m2i = m2i, sd2i = sd2i, n2i = n2i, data = d)
counts <- function(code) escalc(code, ai = ai, bi = bi, ci = ci, di = di, data = d)
sizes <- list(ROM = means("ROM"), SMD = means("SMD"), MD = means("MD"), OR = counts("OR"), RR = counts("RR"),
              ZCOR = escalc("ZCOR", ri = ri, ni = ni, data = d))

# The last coefficient of a three-level model.
fit <- function(data, mods = ~ 1) {
    data$row <- seq_len(nrow(data))
    random <- if (anyDuplicated(data$Article)) ~ 1 | Article / row else ~ 1 | Article
    model <- rma.mv(yi, vi, mods = mods, random = random, data = data, control = list(rel.tol = 1e-12, sing.tol = 0))
    last <- tail(conf_int(model, vcov = "CR2", cluster = data$Article), 1)
    object(lapply(list(estimate = last$beta, standard_error = last$SE, df = last$df, low = last$CI_L,
                       high = last$CI_U, variance_between = model$sigma2[1],
                       variance_within = c(model$sigma2, 0)[2]), sprintf, fmt = "%.10g"))
}
e <- sizes$ROM
fits <- list(
    root = fit(e),
    field = fit(e[e$Setting == "field", ]),
    greenhouse = fit(e[e$Setting == "greenhouse", ]),
    first_rows = fit(e[!duplicated(e$Article), ]),
    without_first = fit(e[e$Article != e$Article[1], ]),
    between = fit(e, ~ I(Setting == "greenhouse")),
    within = fit(e, ~ I(Nitrogen == "high")),
    adjusted = fit(e, ~ Organ + Latitude + I(Setting == "greenhouse")),
    egger_by_error = fit(e, ~ sqrt(vi)),
    egger_by_size = fit(e, ~ sqrt(1 / n1i + 1 / n2i)))
columns <- lapply(sizes, function(x) object(list(yi = numbers(x$yi[1:12]), vi = numbers(x$vi[1:12]))))
writeLines(object(list(sizes = object(columns), fits = object(fits))), "expected.json")
