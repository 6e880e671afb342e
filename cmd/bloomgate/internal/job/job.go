// Package job does the work of the commands, on filters wherever they are.
package job

import "github.com/bloomgate/bloomgate/internal/block"

func countTrue(answers []bool) (n uint64) {
	for _, answer := range answers {
		n += uint64(block.One(answer))
	}
	return n
}

// negated appends the opposite of each answer to dst.
func negated(dst, answers []bool) []bool {
	for _, answer := range answers {
		dst = append(dst, !answer)
	}
	return dst
}
