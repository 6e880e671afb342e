package scheme

import (
	"bytes"
	"regexp"
)

// isSession names the parameters in which servers keep the session of a visitor without cookies.
// Ones that choose a page on some sites, such as sid and session_id, are not here.
func isSession(name []byte, coldFusion bool) bool {
	var lower [len("aspsessionid") + 8]byte
	if len(name) < len("cfid") || len(name) > len(lower) {
		return false
	}
	for i, c := range name {
		lower[i] = c | 0x20
	}
	switch string(lower[:len(name)]) {
	case "jsessionid", "phpsessid", "oscsid", "zenid", "cftoken":
		return true
	case "cfid": // without a cftoken it may be any id
		return coldFusion
	}
	return len(name) == len(lower) && bytes.HasPrefix(lower[:], []byte("aspsessionid"))
}

var (
	servletSession = regexp.MustCompile(`(?i);jsessionid=[^/;]*`)
	aspNetSession  = regexp.MustCompile(`(?:/\(S\(\w{24}\)\))+/`)
	dotSegment     = regexp.MustCompile(`/\.\.?(?:/|$)`)
)

// dropPathSession removes a session id from the path of a spelled http or https URL, in place.
func dropPathSession(url []byte) []byte {
	if bytes.IndexByte(url, ';') < 0 && !bytes.Contains(url, []byte("(S(")) {
		return url
	}
	scheme, rest, _ := bytes.Cut(url, []byte("://"))
	if string(scheme) != "http" && string(scheme) != "https" {
		return url
	}
	rest = rest[bytes.IndexByte(rest, '/'):]
	path, _, _ := bytes.Cut(rest, []byte("?"))
	kept := aspNetSession.ReplaceAll(servletSession.ReplaceAll(path, nil), []byte("/"))
	if dotSegment.Match(kept) { // it would name another page
		return url
	}
	return append(append(url[:len(url)-len(rest)], kept...), rest[len(path):]...)
}
