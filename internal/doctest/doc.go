// Package doctest holds README.md and docs/*.md to the code. It has only tests, with a subtest
// for each page:
//
//	go test -count=1 ./internal/doctest -run /server$
//
// # Code
//
// A go block must stand, line for line and with its comments, in a _test.go file of the
// repository, and a python block in a _test.py file. Spacing and empty lines do not count. Nor
// does an Example without an "Output:" comment, which never runs.
//
// # Commands
//
// A page's sh blocks run in order in one scratch folder, each in a bash of its own, with the real
// binary on PATH. A command that fails, also within a pipe, fails the page, so write
// "|| echo …" after one that is meant to. A text block that directly follows an sh block is all
// that it prints, standard error included; in it, "…" stands for any part of a line.
//
// The folder starts as a copy of testdata/PAGE, where PAGE is the file's name without ".md". If
// that has a setup.sh, it runs first, like a block, with the repository's folder in $REPO.
//
// No address on a page is ever contacted:
//
//   - A redis:// URL, and redis-cli, reach an empty Redis that the page has to itself.
//   - Each distinct postgres:// or mysql:// URL is a new database, which setup.sh can fill by the
//     same URL.
//   - A block with "bloomgate serve" ends with that command. Unless its last word is --check, it runs
//     on free loopback ports until the next such block. curl, "redis-cli -p 6480" and a URL with
//     port 8480 reach it, and start one if need be. A status of 400 or more fails curl.
//
// A block that cannot run in a test is named in exempt_test.go, with the reason.
//
// # Links
//
// A relative link must lead to a file, and its anchor to a heading.
package doctest
