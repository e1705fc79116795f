package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// The limits on one expression.
const (
	MaxLength = 64 << 10
	MaxDepth  = 64
)

// Parse reads one expression. Every error of this package is an *Error.
func Parse(source string) (*Node, error) {
	p := newParser(source)
	return finish(p, p.or())
}

// ParseList reads one or more expressions with commas between them.
func ParseList(source string) ([]*Node, error) {
	p := newParser(source)
	return finish(p, p.list(nil))
}

// ParseSort reads a list of expressions, each with an optional asc or desc.
func ParseSort(source string) ([]SortKey, error) {
	p := newParser(source)
	var keys []SortKey
	for more := true; more; more = p.take(",") {
		key := SortKey{Node: p.or()}
		key.Descending = !p.take("asc") && p.take("desc")
		keys = append(keys, key)
	}
	return finish(p, keys)
}

// parser is a recursive descent with one method for each level of precedence.
// It never backtracks.
type parser struct {
	lexer
	depth int
}

func newParser(source string) *parser {
	p := &parser{lexer: lexer{source: source}}
	switch {
	case len(source) > MaxLength:
		p.fail(0, "an expression may be at most 64 KiB long")
	case !utf8.ValidString(source):
		p.fail(0, "the expression is not valid UTF-8")
	default:
		p.advance()
	}
	return p
}

func finish[T any](p *parser, result T) (T, error) {
	if p.token.kind == wordToken {
		p.fail(p.token.start, "expected an operator or the end, not %.40q: put a name with spaces in `backticks` and text in \"quotes\"", p.token.text)
	} else if p.token.kind != endToken {
		p.expected("an operator or the end")
	}
	if p.err != nil {
		var none T
		return none, p.err
	}
	return result, nil
}

func (p *parser) expected(what string) {
	if p.token.kind == endToken {
		p.fail(p.token.start, "expected %s, but the expression ends", what)
		return
	}
	p.fail(p.token.start, "expected %s, not %.40q", what, p.source[p.token.start:p.token.end])
}

// at reports whether the next token is this symbol or keyword.
func (p *parser) at(text string) bool {
	t := &p.token
	return (t.kind == symbolToken || t.kind == wordToken) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

func (p *parser) take(text string) bool {
	found := p.at(text)
	if found {
		p.advance()
	}
	return found
}

// node returns a node that runs from start to the last token consumed.
func (p *parser) node(kind Kind, start int, args ...*Node) *Node {
	return &Node{Kind: kind, Args: args, Source: p.source, Start: start, End: p.consumed}
}

func (p *parser) nested(parse func(*parser) *Node) *Node {
	if p.depth == MaxDepth {
		p.fail(p.token.start, "an expression may be nested at most %d deep", MaxDepth)
	}
	p.depth++
	n := parse(p)
	p.depth--
	return n
}

func (p *parser) list(nodes []*Node) []*Node {
	for more := true; more; more = p.take(",") {
		nodes = append(nodes, p.or())
	}
	return nodes
}

// arguments reads the rest of a list whose "(" has been consumed.
func (p *parser) arguments(nodes []*Node) []*Node {
	for more := true; more; more = p.take(",") {
		nodes = append(nodes, p.nested((*parser).or))
	}
	if !p.take(")") {
		p.expected(`"," or ")"`)
	}
	return nodes
}

func (p *parser) or() *Node  { return p.joined(Or, "or", (*parser).and) }
func (p *parser) and() *Node { return p.joined(And, "and", (*parser).not) }

func (p *parser) joined(kind Kind, keyword string, operand func(*parser) *Node) *Node {
	first := operand(p)
	if !p.at(keyword) {
		return first
	}
	operands := []*Node{first}
	for p.take(keyword) {
		operands = append(operands, operand(p))
	}
	return p.node(kind, first.Start, operands...)
}

func (p *parser) not() *Node {
	if start := p.token.start; p.take("not") {
		return p.node(Not, start, p.nested((*parser).not))
	}
	return p.comparison()
}

func (p *parser) comparison() *Node {
	left := p.sum()
	if p.take("not") {
		if !p.at("in") && !p.at("contains") && !p.at("startswith") {
			p.expected("in, contains or startswith")
		}
		return p.node(Not, left.Start, p.compareWith(left))
	}
	return p.compareWith(left)
}

func (p *parser) compareWith(left *Node) *Node {
	if p.take("in") {
		if !p.take("(") {
			p.expected(`a list like ("a", "b")`)
		}
		return p.node(In, left.Start, p.arguments([]*Node{left})...)
	}
	op, ok := p.operator()
	if !ok {
		return left
	}
	p.advance()
	n := p.node(Compare, left.Start, left, p.sum())
	n.Op = op
	if _, chained := p.operator(); chained {
		p.fail(p.token.start, "comparisons do not chain: write a < b and b < c")
	}
	return n
}

func (p *parser) operator() (value.Op, bool) {
	for op := value.Eq; op <= value.StartsWith; op++ {
		if p.at(op.String()) {
			return op, true
		}
	}
	return value.Eq, p.at("=")
}

func (p *parser) sum() *Node {
	n := p.product()
	for {
		switch {
		case p.take("+"):
			n = p.node(Add, n.Start, n, p.product())
		case p.take("-"):
			n = p.node(Sub, n.Start, n, p.product())
		default:
			return n
		}
	}
}

func (p *parser) product() *Node {
	n := p.signed()
	for p.take("*") {
		n = p.node(Mul, n.Start, n, p.signed())
	}
	return n
}

func (p *parser) signed() *Node {
	start := p.token.start
	if !p.take("-") {
		return p.primary()
	}
	if p.token.kind == numberToken {
		return p.number("-"+p.token.text, start)
	}
	return p.node(Sub, start, p.literal(value.Int(0), start), p.nested((*parser).signed))
}

func (p *parser) literal(v value.Value, start int) *Node {
	n := p.node(Literal, start)
	n.Value = v
	return n
}

func (p *parser) primary() *Node {
	t := p.token
	switch {
	case t.kind == numberToken:
		return p.number(t.text, t.start)
	case t.kind == textToken:
		p.advance()
		return p.literal(value.String(t.text), t.start)
	case p.take("true"):
		return p.literal(value.Boolean(true), t.start)
	case p.take("false"):
		return p.literal(value.Boolean(false), t.start)
	case p.take("("):
		n := p.nested((*parser).or)
		if !p.take(")") {
			p.expected(`")"`)
		}
		n.Start, n.End = t.start, p.consumed
		return n
	case p.at("null"):
		p.fail(t.start, "null is no value: write has(x) or not has(x)")
	case t.kind == pathToken || (t.kind == wordToken && !p.at("and") && !p.at("or") && !p.at("not") && !p.at("in")):
		p.advance()
		if t.kind == wordToken && p.take("(") {
			return p.call(t)
		}
		return p.name(t)
	}
	p.expected("a value")
	return p.node(Literal, t.start)
}

func (p *parser) number(text string, start int) *Node {
	if v, ok := value.String(text).AsNumber(); ok {
		p.advance()
		return p.literal(v, start)
	}
	d, err := calendar.ParseDuration(text)
	if err != nil {
		p.fail(start, "%.40q is neither a number nor a duration like 90s, 1.5h or 3d (days are whole): put text in quotes", text)
	}
	p.advance()
	n := p.literal(value.Decimal(int64(d.Nominal()), -9), start)
	n.Kind, n.Duration = Duration, d
	return n
}

func (p *parser) call(name token) *Node {
	var args []*Node
	if p.at("*") && strings.EqualFold(name.text, "count") {
		p.fail(p.token.start, "unexpected *: write count()")
	}
	if !p.take(")") {
		args = p.arguments(nil)
	}
	n := p.node(Call, name.start, args...)
	if n.Name = strings.ToLower(name.text); n.Name == "has" {
		if n.Kind = Has; len(args) != 1 {
			p.fail(name.start, "has takes one path: has(note)")
		}
	}
	return n
}

func (p *parser) name(t token) *Node {
	n := p.node(Path, t.start)
	n.Name = strings.TrimPrefix(t.text, "data.")
	if isField(t.text) {
		n.Kind = Field
	}
	return n
}

func isField(name string) bool {
	switch name {
	case "id", "subject", "type", "at", "actor", "key", "moves":
		return true
	}
	return strings.HasPrefix(name, "moves.")
}

// QuotePath spells a path into data so that Parse reads it back.
func QuotePath(path string) string {
	if n, err := Parse(path); err == nil && n.Kind == Path && n.Name == path {
		return path
	}
	quoted := "`" + strings.ReplaceAll(path, "`", "``") + "`"
	if isField(path) || strings.HasPrefix(path, "data.") {
		return "data." + quoted
	}
	return quoted
}
