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

// dropTracking removes tracking parameters from a spelled URL in place, and its ? with the last.
func dropTracking(url []byte) []byte {
	mark := bytes.IndexByte(url, '?')
	if mark < 0 {
		return url
	}
	kept, separator := url[:mark], byte('?')
	for rest, more := url[mark+1:], true; more; {
		var parameter []byte
		parameter, rest, more = bytes.Cut(rest, []byte("&"))
		if name, _, _ := bytes.Cut(parameter, []byte("=")); !isTracking(name) {
			kept, separator = append(append(kept, separator), parameter...), '&'
		}
	}
	return kept
}
