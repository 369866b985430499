# Writes simulated.csv and mgcv's inference on it, mgcv.json. Run it from this directory.
suppressMessages({ library(mgcv); library(jsonlite) })
set.seed(3)
n <- 300
d <- data.frame(x = runif(n), z = runif(n), u = runif(n), w = runif(n, 0.5, 2),
                g = sample(c("a", "b", "c"), n, TRUE), id = paste0("i", sample(15, n, TRUE)),
                site = paste0("s", sample(8, n, TRUE)))
f <- with(d, 0.35 * sin(6 * x) + 0.8 * (z - 0.5)^2 + 0.15 * (g == "b") +
             rnorm(15, sd = 0.2)[factor(id)] + rnorm(8, sd = 0.15)[factor(site)])
d <- transform(d, y = f + rnorm(n) * 0.8, count = rnbinom(n, mu = exp(f + 0.5), size = 8),
               yes = rbinom(n, 1, plogis(2 * f)), size = rgamma(n, 2, 2 / exp(f)),
               wins = rbinom(n, 5, plogis(f)), share = rbeta(n, 4 * plogis(f), 4 * plogis(-f)))
d[] <- lapply(d, function(column) if (is.double(column)) signif(column, 4) else column)
write.csv(d, "simulated.csv", row.names = FALSE, quote = FALSE)
d <- read.csv("simulated.csv", stringsAsFactors = TRUE)

families <- list(gaussian = gaussian(), poisson = poisson(), binomial = binomial(),
                 gamma = Gamma("log"), quasipoisson = quasipoisson(), negbin = nb(),
                 tweedie = tw(), beta = betar(), student_t = scat(), gaussian_ls = gaulss(b = 0))
record <- function(formula, family = "gaussian", method = "REML", ...) {
  options <- list(family = family, method = method, ...)
  formulas <- lapply(formula, as.formula)
  fit <- do.call(gam, list(
    if (length(formulas) > 1) formulas else formulas[[1]], data = d, family = families[[family]],
    method = sub("GCV", "GCV.Cp", method), select = isTRUE(options$select),
    weights = if (!is.null(options$weights)) d[[options$weights]], knots = options$knots,
    control = gam.control(epsilon = 1e-9, newton = list(conv.tol = 1e-7))))
  s <- summary(fit)
  toJSON(list(formula = formula, options = options, parametric = unname(s$p.table),
              smooth = unname(s$s.table), r_squared_adj = s$r.sq,
              deviance_explained = s$dev.expl, aic = AIC(fit)),
         auto_unbox = TRUE, digits = I(6), null = "null", na = "null")
}

main <- "g + s(x) + s(z) + s(u)"
cases <- c(
  record(paste("y ~", main)),
  record(paste("y ~", main), method = "GCV"),
  record(paste("y ~", main), method = "ML"),
  record(paste("y ~", main), weights = "w"),
  record("y ~ s(x, bs='cr') + s(z, bs='cr') + s(u, bs='cr')", select = TRUE),
  record("y ~ g * u + s(x, by=g) + s(z, by=w)"),
  record("y ~ te(x, z)"),
  record("y ~ te(x, z, bs='ps', k=6)"),
  record("y ~ s(x) + s(z) + ti(x, z)"),
  record("y ~ s(x, z)"),
  record("y ~ s(x, k=5, fx=TRUE) + s(z, bs='ps')"),
  record("y ~ s(x, bs='cc') + s(z, bs='cc')", knots = list(x = 0:1, z = 0:1)),
  record("y ~ s(x) + s(id, bs='re')"),
  record("y ~ s(x) + s(id, bs='re') + s(site, bs='re') + s(z, site, bs='re')"),
  record(paste("count ~", main), "poisson"),
  record(paste("count ~", main), "poisson", "GCV"),
  record("count ~ s(x) + s(id, bs='re') + offset(log(w))", "poisson"),
  record(paste("count ~", main), "quasipoisson"),
  record(paste("count ~", main), "negbin"),
  record(paste("I(count * size) ~", main), "tweedie"),
  record(paste("yes ~", main), "binomial"),
  record("cbind(wins, 5 - wins) ~ s(x) + te(z, u)", "binomial"),
  record(paste("size ~", main), "gamma"),
  record(paste("share ~", main), "beta"),
  record(paste("y ~", main), "student_t"),
  record(c("y ~ g + s(x)", "~ s(z)"), "gaussian_ls"))
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "mgcv.json")
