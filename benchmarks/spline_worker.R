# Runs smooth.spline, at its defaults, once for each line of standard input.
path <- function(name) file.path(commandArgs(TRUE)[1], name)
points <- lapply(c("data", "y"), function(name) readBin(path(name), "double", 1e7))
cat("ready\n")

input <- file("stdin", "r")
while (length(readLines(input, 1))) {
  seconds <- system.time(fit <- smooth.spline(points[[1]], points[[2]]), FALSE)[["elapsed"]]
  writeBin(fitted(fit), path("ws"))
  cat(seconds, "\n")
  flush(stdout())
}
