package spell

// AppendFrom appends key i of another batch, which the same Speller made.
func (b *Batch) AppendFrom(other *Batch, i int) {
	if len(other.ends) == 0 {
		b.Digests = append(b.Digests, other.Digests[i])
		return
	}
	start, end := other.Span(i)
	b.Digests = append(b.Digests, other.Digests[start:end]...)
	b.ends = append(b.ends, len(b.Digests))
}
