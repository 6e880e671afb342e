package cli

import (
	"regexp"
	"strconv"
	"strings"
)

// masked stands where a password was.
const masked = "xxxxx"

// The forms are loose, since a password most often shows up in a URL that did not parse.
var (
	userinfo  = regexp.MustCompile(`(?s)^(?:.*?://)?[^:]*:(.+)@`)
	parameter = regexp.MustCompile(`(?i)[?&][a-z_]*password=([^&]+)`)
)

// HidePasswords masks, wherever message repeats them, the passwords in a command's arguments.
func HidePasswords(message string, args ...string) string {
	mask := func(before, password, after string) {
		quoted := strconv.Quote(password)
		for _, form := range []string{password, quoted[1 : len(quoted)-1]} {
			message = strings.ReplaceAll(message, before+form+after, before+masked+after)
		}
	}
	for _, arg := range args {
		for _, found := range parameter.FindAllStringSubmatch(arg, -1) {
			mask("=", found[1], "")
		}
		if found := userinfo.FindStringSubmatch(arg); found != nil && !strings.HasPrefix(found[1], "//") {
			mask(":", found[1], "@")
		}
	}
	return message
}
