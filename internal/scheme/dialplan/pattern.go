package dialplan

import "regexp/syntax"

// pattern matches the start of a string of digits as package regexp would, but ten times as fast
// and without allocating. It backtracks, which is cheap because each step knows which digits can follow.
type pattern struct {
	steps  []step
	start  uint32
	groups int
}

type step struct {
	op       syntax.InstOp
	next     uint16 // bit d is set if digit d can come next; atEnd if the text can end here
	out, arg uint32
}

const (
	atEnd     = 1 << 10
	anything  = atEnd<<1 - 1
	maxGroups = 3
)

// captures holds where each group starts and ends. An end is stored plus one, so zero means unmatched.
type captures [2 * (maxGroups + 1)]uint8

// compile returns nil for an expression that uses more than numbering plans have needed.
func compile(expression string) *pattern {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil || tree.MaxCap() > maxGroups || unbounded(tree) {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil
	}
	p := &pattern{steps: make([]step, len(program.Inst)), start: uint32(program.Start), groups: tree.MaxCap()}
	for i, inst := range program.Inst {
		s := &p.steps[i]
		*s = step{op: inst.Op, out: inst.Out, arg: inst.Arg}
		switch inst.Op {
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			s.op = syntax.InstRune
			for d := range rune(10) {
				if inst.MatchRune('0' + d) {
					s.next |= 1 << d
				}
			}
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg) != syntax.EmptyEndText {
				return nil
			}
			s.next = atEnd
		case syntax.InstMatch:
			s.next = anything
		default:
		}
	}
	for i := range p.steps {
		p.lookAhead(uint32(i))
	}
	return p
}

// unbounded finds a loop, on which backtracking might not end.
func unbounded(tree *syntax.Regexp) bool {
	for _, sub := range tree.Sub {
		if unbounded(sub) {
			return true
		}
	}
	return tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Max < 0
}

// lookAhead works out next for a step that reads nothing itself.
func (p *pattern) lookAhead(at uint32) uint16 {
	s := &p.steps[at]
	if s.next == 0 {
		switch s.op {
		case syntax.InstAlt:
			s.next = p.lookAhead(s.out) | p.lookAhead(s.arg)
		case syntax.InstCapture, syntax.InstNop:
			s.next = p.lookAhead(s.out)
		default:
		}
	}
	return s.next
}

// match returns where the preferred match ends, or -1.
func (p *pattern) match(digits []byte, found *captures) int { return p.run(p.start, digits, 0, found) }

func (p *pattern) matches(digits []byte) bool {
	var found captures
	return p.match(digits, &found) >= 0
}

// mayStart reports whether a match can start with a digit. A nil pattern has none.
func (p *pattern) mayStart(digit byte) bool {
	return p != nil && p.steps[p.start].next&(1<<(digit-'0')) != 0
}

func (p *pattern) run(at uint32, digits []byte, position int, found *captures) int {
	for {
		s, coming := &p.steps[at], uint16(atEnd)
		if position < len(digits) {
			coming = 1 << ((digits[position] - '0') & 15)
		}
		if s.next&coming == 0 {
			return -1
		}
		at = s.out
		switch s.op {
		case syntax.InstRune:
			position++
		case syntax.InstMatch:
			return position
		case syntax.InstAlt:
			if p.steps[s.out].next&coming == 0 {
				at = s.arg
			} else if p.steps[s.arg].next&coming != 0 {
				before := *found
				if end := p.run(s.out, digits, position, found); end >= 0 {
					return end
				}
				*found, at = before, s.arg
			}
		case syntax.InstCapture:
			found[s.arg] = uint8(position) + uint8(s.arg&1)
		default:
		}
	}
}
