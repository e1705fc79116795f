package yamltree

import "github.com/goccy/go-yaml/token"

// The YAML parser recurses on depth, takes time in the square of a block
// mapping's size, and gives every node a copy of all the keys above it.
const (
	maxDepth     = 72 // room for an event's 64 levels inside a test case
	maxKeys      = 4096
	maxPathBytes = 64 << 20
)

// level is an open list or mapping.
type level struct {
	column    int // 0 for one in brackets
	keys      int
	pathBytes int // the length of the keys that lead to its current entry
}

// shape follows the nesting of a document's tokens.
type shape struct {
	levels []level // the first stands for the document
	flow   int     // how many of them are in brackets
}

// checkShape refuses, before parsing, the shapes that would make it slow.
func (d *Document) checkShape(tokens token.Tokens) {
	s, pathBytes := shape{levels: []level{{}}}, 0
	for _, t := range tokens {
		s.take(t)
		switch pathBytes += s.top().pathBytes; {
		case len(s.levels) > maxDepth+1:
			d.at(t).Failf("the file may be nested at most %d deep", maxDepth)
		case s.top().keys > maxKeys:
			d.at(t).Failf("a mapping may have at most %d keys", maxKeys)
		case pathBytes > maxPathBytes:
			d.at(t).Failf("too many values lie under very long keys: shorten the keys")
		default:
			continue
		}
		return
	}
}

func (s *shape) top() *level { return &s.levels[len(s.levels)-1] }

func (s *shape) take(t *token.Token) {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.levels, s.flow = append(s.levels, level{pathBytes: s.top().pathBytes}), s.flow+1
	case token.SequenceEndType, token.MappingEndType:
		if s.flow > 0 {
			s.levels, s.flow = s.levels[:len(s.levels)-1], s.flow-1
		}
	case token.SequenceEntryType, token.MappingKeyType:
		s.enterBlock(t.Position.Column)
	case token.MappingValueType:
		if key := t.Prev; key != nil {
			s.enterBlock(key.Position.Column)
			if s.flow == 0 {
				s.top().keys++
			}
			s.top().pathBytes = s.levels[len(s.levels)-2].pathBytes + len(key.Value)
		}
	default:
	}
}

// enterBlock moves to the entry that starts at a column, outside brackets.
func (s *shape) enterBlock(column int) {
	if s.flow > 0 {
		return
	}
	column = max(column, 1)
	for s.top().column > column {
		s.levels = s.levels[:len(s.levels)-1]
	}
	if s.top().column < column {
		s.levels = append(s.levels, level{column: column, pathBytes: s.top().pathBytes})
	}
}
