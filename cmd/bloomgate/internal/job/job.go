// Package job does the work of the commands, on filters wherever they are.
package job

import "github.com/bloomgate/bloomgate/internal/block"

func countTrue(answers []bool) uint64 { return uint64(block.CountTrue(answers)) }

// negated appends the opposite of each answer to dst.
func negated(dst, answers []bool) []bool {
	for _, answer := range answers {
		dst = append(dst, !answer)
	}
	return dst
}
