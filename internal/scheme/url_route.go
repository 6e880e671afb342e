package scheme

import "strings"

var (
	fragmentBytes = lowerTable("-._~!$&'()*+,;=:@[]/?^{|}\\#")
	lineBreaks    = strings.NewReplacer("\t", "", "\n", "", "\r", "")
)

// appendRoute spells a URL's fragment if it starts with #/ or #!, as the pages of an application
// do. Other fragments are places in one page. A stray % is escaped, which the standard does not ask.
func appendRoute(dst []byte, url string) []byte {
	mark := strings.IndexByte(url, '#')
	if mark < 0 || mark+1 < len(url) && url[mark+1] > '/' { // as most that are no route start
		return dst
	}
	route := strings.TrimRightFunc(lineBreaks.Replace(url[mark+1:]), func(r rune) bool { return r <= ' ' })
	if route == "" || route[0] != '/' && route[0] != '!' {
		return dst
	}
	dst, route = appendPlainPart(append(dst, '#'), route, &fragmentBytes)
	for route != "" {
		dst, route = appendPlainPart(appendEscape(dst, route[0]), route[1:], &fragmentBytes)
	}
	return dst
}
