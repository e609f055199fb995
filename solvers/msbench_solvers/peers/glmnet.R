suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1)  # Otherwise it ends a path early.
HAS_CONTROL <- "control" %in% names(formals(glmnet))
REFUSALS <- "is constant|zero variance|1 or 0 observations|Null probability"

solver <- function(X, y, lambda, weights, alpha, family, updates, grouping, intercept, features,
                   whole, tol) {
  if (family == "binomial") y <- cbind(y < 0, y > 0) + 0
  if (family == "gaussian" && alpha < 1) {  # It scales y, which changes the strength of a ridge.
    total <- alpha + (1 - alpha) * sqrt(mean((y - intercept * mean(y))^2))
    lambda <- lambda * total
    if (total > 0) alpha <- alpha / total
  }
  fit_with <- function(...) {
    glmnet(X, y, family = family, alpha = alpha, lambda = lambda, penalty.factor = weights,
           standardize = FALSE, intercept = intercept == 1, type.gaussian = updates,
           type.multinomial = grouping, ...)
  }
  fit <- withCallingHandlers(
    if (HAS_CONTROL) fit_with(control = list(thresh = tol, maxit = 1e9))
    else fit_with(thresh = tol, maxit = 1e9),
    error = function(error) {
      if (grepl(REFUSALS, conditionMessage(error))) msbench_decline(conditionMessage(error))
    }
  )

  last <- length(fit$lambda)
  if (whole) {  # A row for each point. Where it has given up, the last that it reached stands in.
    reached <- pmin(seq_along(lambda), last)
    rows <- matrix(0, last, max(features, 2) + intercept)
    rows[cbind(rep.int(seq_len(last), diff(fit$beta@p)), fit$beta@i + 1)] <- fit$beta@x
    if (intercept) rows[, features + 1] <- fit$a0
    if (last == length(lambda) && features > 1) return(rows)
    return(rows[reached, seq_len(features + intercept), drop = FALSE])
  }
  last_column <- function(beta) {  # This is much quicker than `beta[, last]`.
    column <- numeric(beta@Dim[1])
    entries <- seq.int(beta@p[last] + 1, length.out = beta@p[last + 1] - beta@p[last])
    column[beta@i[entries] + 1] <- beta@x[entries]
    column[seq_len(features)]
  }
  if (family == "multinomial") {
    rbind(do.call(cbind, lapply(fit$beta, last_column)), if (intercept) fit$a0[, last])
  } else {
    c(last_column(fit$beta), if (intercept) fit$a0[last])
  }
}
