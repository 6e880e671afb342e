// Package job does the work of the commands, on filters wherever they are.
package job

// negated appends the opposite of each answer to dst.
func negated(dst, answers []bool) []bool {
	for _, answer := range answers {
		dst = append(dst, !answer)
	}
	return dst
}
