# The program's side of the protocol in docs/languages.md, for solvers in R.
# `Rscript msbench.R FILE.R` serves the function `solver` of that file.

local({
  LOAD <- 1; RUN <- 2; FETCH <- 3; STOP <- 4; READY <- 5; PAUSED <- 6; ENDED <- 7; ANSWER <- 8
  DECLINED <- 9; FAILED <- 10
  TYPES <- c("raw", "integer", "double")
  requests <- file(Sys.getenv("MSBENCH_REQUESTS"), "rb", raw = TRUE)
  replies <- file(Sys.getenv("MSBENCH_REPLIES"), "wb", raw = TRUE)
  steps <- last_step <- end <- 0
  answer <- dual <- NULL

  # The clock runs from a request to its reply, so these two go without R's checks of arguments.
  receive_header <- compiler::cmpfun(function() {
    header <- .Internal(readBin(requests, "double", 4L, NA_integer_, TRUE, FALSE))
    if (length(header) < 4L) quit(save = "no")
    header
  })
  send_header <- compiler::cmpfun(function(header) {
    .Internal(writeBin(header, replies, NA_integer_, FALSE, FALSE))
    .Internal(flush(replies))
  })

  send <- function(kind, fields = list(), first = 0) {
    send_header(c(kind, length(fields), first, 0))
    for (name in names(fields)) {
      values <- fields[[name]]
      writeBin(c(nchar(name), match(typeof(values), TYPES) - 1, length(values)), replies)
      writeBin(charToRaw(name), replies)
      writeBin(values, replies)
    }
    flush(replies)
  }

  receive_fields <- function(count) {
    fields <- list()
    for (k in seq_len(count)) {
      sizes <- readBin(requests, "double", 3)
      name <- rawToChar(readBin(requests, "raw", sizes[1]))
      fields[[name]] <- readBin(requests, TYPES[sizes[2] + 1], sizes[3])
    }
    fields
  }

  # Matrices are stored by columns, as R's are, however they came.
  as_input <- function(fields, name) {
    part <- function(ending) fields[[paste0(name, ending)]]
    values <- part("")
    shape <- part(".shape")
    if (is.raw(values)) return(rawToChar(values))
    if (!length(shape)) return(values)
    size <- if (shape[3]) shape[1:2] else shape[2:1]
    if (is.null(part(".starts"))) {
      dim(values) <- size
      return(if (shape[3]) values else t(values))
    }
    suppressMessages(library(Matrix))
    X <- methods::new("dgCMatrix", x = values, i = part(".indices"), p = part(".starts"), Dim = size)
    if (shape[3]) X else Matrix::t(X)
  }

  as_fields <- function(name, value) {
    if (is.null(value)) return(list())
    shape <- if (length(dim(value)) == 2) list(c(dim(value), 1L))
    setNames(c(list(as.double(value)), shape), c(name, if (length(shape)) paste0(name, ".shape")))
  }

  signal <- function(class, message) {
    stop(structure(class = c(class, "condition"), list(message = message)))
  }

  # Answer requests until one asks the solver to run. One that asks it to stop ends the run.
  wait_for_turn <- compiler::cmpfun(function() {
    while ((header <- receive_header())[1L] == FETCH) {
      send(ANSWER, c(as_fields("w", answer), as_fields("dual", dual)))
    }
    if (header[1L] != RUN) signal("msbench_stop", "")
    last_step <<- header[3L]
    end <<- .Internal(Sys.time()) + header[4L]
  })

  msbench_step <<- compiler::cmpfun(function(w, dual = NULL) {
    answer <<- w
    dual <<- dual
    steps <<- steps + 1
    if (steps >= last_step || .Internal(Sys.time()) >= end) {
      send_header(c(PAUSED, 0, steps, 1))
      wait_for_turn()
    }
    invisible()
  })
  msbench_decline <<- function(reason) signal("msbench_decline", reason)

  solver <- NULL
  serve <- compiler::cmpfun(function(fields, seed) {
    if (is.null(solver)) {
      source(commandArgs(trailingOnly = TRUE)[1], chdir = TRUE, keep.source = TRUE)
      solver <<- compiler::cmpfun(get("solver", globalenv()))
    }
    # The call names its arguments, since a function that looks at its own call would copy values.
    wanted <- grep("\\.(shape|starts|indices)$", names(fields), invert = TRUE, value = TRUE)
    inputs <- list2env(sapply(wanted, as_input, fields = fields, simplify = FALSE))
    inputs$solver <- solver
    call <- as.call(c(as.name("solver"), sapply(wanted, as.name, simplify = FALSE)))
    gc(FALSE, full = sum(lengths(fields)) > 1e5)
    set.seed(seed)
    steps <<- 0
    answer <<- dual <<- NULL
    send(READY)
    wait_for_turn()
    returned <- eval(call, inputs)
    if (!steps) answer <<- returned
    send_header(c(ENDED, 0, if (steps) steps else !is.null(answer), steps > 0))
    wait_for_turn()
  })

  as_text <- function(lines) charToRaw(enc2utf8(paste(lines, collapse = "\n")))
  calls <- character()
  note_calls <- function(error) calls <<- utils::limitedLabels(sys.calls(), maxwidth = 200)
  report_error <- function(error) {
    message <- conditionMessage(error)
    own <- calls[-seq_len(max(0, grep("^eval\\(call, inputs", calls)))]
    fields <- list(message = as_text(message), traceback = as_text(c(own, message)))
    send(FAILED, fields, grepl("cannot allocate", message))
  }
  options(warn = 1)
  repeat {
    header <- receive_header()
    fields <- receive_fields(header[2])
    tryCatch(
      withCallingHandlers(serve(fields, header[3]), error = note_calls),
      msbench_stop = function(condition) send(READY),
      msbench_decline = function(reason) send(DECLINED, list(message = as_text(reason$message))),
      error = report_error
    )
    fields <- NULL
  }
})
