package guava

// The vectors run to gigabytes, so their tests size filters without making them, and change the
// strategy without going through a file.

var Size = size

func SetStrategy(f *Filter[string], strategy byte) { f.strategy = strategy }
