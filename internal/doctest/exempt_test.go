package doctest

// exempt lists the sh blocks that are not run, by page and whole text, with the reason.
var exempt = map[string]map[string]string{
	"README": {
		"scripts/test": "it runs this test",
	},
	"quick-start.zh": {
		"go install ./cmd/bloomgate": "it installs outside the scratch folder",
	},
	"benchmarks": {
		"cd bench && go run . [FLAGS] [SUITE...]": "it takes over an hour",
	},
}
