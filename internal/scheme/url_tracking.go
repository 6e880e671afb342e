package scheme

import "bytes"

// isTracking names the parameters that say where a visitor came from and never choose a page.
// Ones that do both on some sites, such as ref, source and from, are not here.
func isTracking(name []byte) bool {
	switch string(name) {
	case "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "_ga", "_gl",
		"fbclid", "igshid", "msclkid", "twclid", "ttclid", "yclid", "li_fat_id",
		"mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "spm":
		return true
	}
	return bytes.HasPrefix(name, []byte("utm_"))
}

// withoutTracking applies the option to the URL or the route at text[start:].
func (s urlSpeller) withoutTracking(text []byte, start int) []byte {
	if s.version == 1 {
		return text[:start+len(dropTracking(text[start:], false))]
	}
	text = text[:start+len(dropTracking(dropPathSession(text[start:]), true))]
	if last := len(text) - 1; text[last] == ' ' { // "data:a ?utm_id=1" has lost its query
		return appendEscape(text[:last], ' ')
	}
	return text
}

// dropTracking removes tracking parameters from a spelled URL in place, and its ? with the last.
func dropTracking(url []byte, sessions bool) []byte {
	mark := bytes.IndexByte(url, '?')
	if mark < 0 {
		return url
	}
	coldFusion := sessions && (bytes.Contains(url[mark:], []byte("CFTOKEN=")) || bytes.Contains(url[mark:], []byte("cftoken=")))
	kept, separator := url[:mark], byte('?')
	for rest, more := url[mark+1:], true; more; {
		var parameter []byte
		parameter, rest, more = bytes.Cut(rest, []byte("&"))
		if name, _, _ := bytes.Cut(parameter, []byte("=")); !isTracking(name) && (!sessions || !isSession(name, coldFusion)) {
			kept, separator = append(append(kept, separator), parameter...), '&'
		}
	}
	return kept
}
