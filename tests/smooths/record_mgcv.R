# Writes mgcv.json:  Rscript record_mgcv.R > mgcv.json
suppressMessages(library(mgcv))
set.seed(1)
data <- data.frame(x = round(rbeta(150, 1, 3), 6), z = round(runif(150), 6), w = round(runif(150), 6))
cycle <- list(x = c(0, 1))
terms <- list(
  tp = s(x, k = 7), ts = s(x, bs = "ts", k = 7), tp_m3 = s(x, k = 7, m = 3),
  tp_knots = s(x, k = 6), tp_surface = s(x, z, k = 8), tp_volume = s(x, z, w, k = 12),
  cr = s(x, bs = "cr", k = 6), cs = s(x, bs = "cs", k = 6), cc = s(x, bs = "cc", k = 6),
  ps = s(x, bs = "ps", k = 7, m = c(3, 1)), cp = s(x, bs = "cp", k = 6),
  bs = s(x, bs = "bs", k = 6), bs_margins = s(x, bs = "bs", k = 7), ad = s(x, bs = "ad", k = 9, m = 4),
  ps_no_degree = s(x, bs = "ps", k = 7, m = c(NA, 1)), ps_no_order = s(x, bs = "ps", k = 7, m = c(3, NA)),
  bs_no_degree = s(x, bs = "bs", k = 6, m = c(NA, 1)), bs_no_order = s(x, bs = "bs", k = 6, m = c(4, NA)),
  tp_wiggles = s(x, k = 7, m = c(2, 0)), tp_surface_wiggles = s(x, z, k = 8, m = c(2, 0)),
  te = te(x, z, bs = c("ps", "cr"), k = c(4, 3))
)
knots <- list(cc = cycle, cp = cycle, bs_margins = list(x = c(-0.5, 0.1, 0.6, 1.2)),
              tp_knots = list(x = c(0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)))
row <- function(v) paste0("[", paste(signif(v, 9), collapse = ","), "]")
rows <- function(m) paste0("[", paste(apply(m, 1, row), collapse = ","), "]")
entries <- sapply(names(terms), function(name) {
  smooth <- smoothCon(terms[[name]], data, knots = knots[[name]], scale.penalty = FALSE)[[1]]
  sprintf('"%s": {"X": %s, "S": [%s]}', name, rows(smooth$X[1:12, ]),
          paste(sapply(smooth$S, rows), collapse = ","))
})
cat('{\n"data": ', rows(as.matrix(data)), ",\n", paste(entries, collapse = ",\n"), "\n}\n", sep = "")
