package reference

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// node is an operator, a function, a "path" or a "literal".
type node struct {
	op      string
	args    []*node
	path    string
	literal any
}

// text is the content of a literal that check found to be text.
func (n *node) text() string {
	text, _ := n.literal.(string)
	return text
}

// find lists the nodes of a tree that have one of the given ops.
func (n *node) find(ops ...string) []*node {
	var found []*node
	if slices.Contains(ops, n.op) {
		found = append(found, n)
	}
	for _, arg := range n.args {
		found = append(found, arg.find(ops...)...)
	}
	return found
}

const (
	plainName = `[\pL_][\pL\pN_]*`
	quoteName = "`[^`]*`"
	pathToken = `(?:` + plainName + `|` + quoteName + `)(?:\.(?:[\pL\pN_]+|` + quoteName + `))*`
)

var (
	pathPattern     = regexp.MustCompile(`^` + pathToken + `$`)
	durationPattern = regexp.MustCompile(`^-?(?:` + durationPart + `)+$`)
	escapeOrQuote   = regexp.MustCompile(`\\.|"`)
	tokenPattern    = regexp.MustCompile(pathToken + `|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'` +
		`|(?:` + durationPart + `)+|[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|[=!<>]=|\S`)

	keywords = []string{"and", "or", "not", "in", "contains", "startswith"}
)

// parser keeps its first error, and then sees no more tokens.
type parser struct {
	tokens []string
	err    error
}

// parseList reads expressions separated by commas, without checking their kinds.
func parseList(source string) ([]*node, error) {
	p := parser{tokens: tokenPattern.FindAllString(source, -1)}
	if len(p.tokens) == 0 {
		return nil, nil
	}
	list := p.list()
	if len(p.tokens) > 0 {
		p.fail("unexpected %q", p.tokens[0])
	}
	if p.err != nil {
		return nil, fmt.Errorf("%s: %w", source, p.err)
	}
	return list, nil
}

// parseCondition reads a filter or, with terms, a guard. An empty one is true.
func parseCondition(source string, terms bool) (*node, error) {
	list, err := parseList(source)
	switch {
	case err != nil:
		return nil, err
	case len(list) == 0:
		return &node{op: "literal", literal: true}, nil
	case len(list) > 1:
		return nil, fmt.Errorf("%s: unexpected comma", source)
	}
	if err := check(list[0], kindCondition, terms); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return list[0], nil
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.tokens = nil
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		p.fail("unexpected end")
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

// take consumes the next token if it is one of words, and returns it in lower case.
func (p *parser) take(words ...string) string {
	if len(p.tokens) > 0 && slices.Contains(words, strings.ToLower(p.tokens[0])) {
		return strings.ToLower(p.next())
	}
	return ""
}

func (p *parser) expect(word string) {
	if p.take(word) == "" {
		p.fail("expected %q", word)
	}
}

func (p *parser) list() []*node {
	list := []*node{p.or()}
	for p.take(",") != "" {
		list = append(list, p.or())
	}
	return list
}

func (p *parser) chain(operand func() *node, ops ...string) *node {
	left := operand()
	for op := p.take(ops...); op != ""; op = p.take(ops...) {
		left = &node{op: op, args: []*node{left, operand()}}
	}
	return left
}

func (p *parser) or() *node      { return p.chain(p.and, "or") }
func (p *parser) and() *node     { return p.chain(p.not, "and") }
func (p *parser) sum() *node     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *node { return p.chain(p.operand, "*") }

func (p *parser) not() *node {
	if p.take("not") != "" {
		return &node{op: "not", args: []*node{p.not()}}
	}
	return p.comparison()
}

func (p *parser) comparison() *node {
	left := p.sum()
	op := p.take("==", "=", "!=", "<", "<=", ">", ">=", "in", "contains", "startswith")
	switch op {
	case "":
		return left
	case "=":
		op = "=="
	case "in":
		p.expect("(")
		either := &node{op: "literal", literal: false}
		for _, choice := range p.list() {
			either = &node{op: "or", args: []*node{either, {op: "==", args: []*node{left, choice}}}}
		}
		p.expect(")")
		return either
	}
	return &node{op: op, args: []*node{left, p.sum()}}
}

func (p *parser) operand() *node {
	if p.take("(") != "" {
		inner := p.or()
		p.expect(")")
		return inner
	}
	if word := p.take("true", "false"); word != "" {
		return &node{op: "literal", literal: word == "true"}
	}
	token := p.take("-") + p.next()
	if !pathPattern.MatchString(token) || slices.Contains(keywords, strings.ToLower(token)) {
		literal, err := parseLiteral(token)
		if err != nil {
			p.fail("%w", err)
		}
		return &node{op: "literal", literal: literal}
	}
	if p.take("(") == "" {
		return &node{op: "path", path: strings.ReplaceAll(token, "`", "")}
	}
	call := &node{op: strings.ToLower(token)}
	if p.take(")") == "" {
		call.args = p.list()
		p.expect(")")
	}
	return call
}

func parseLiteral(token string) (any, error) {
	switch {
	case numberPattern.MatchString(token):
		return json.Number(token), nil
	case durationPattern.MatchString(token):
		return parseDuration(token)
	case len(token) < 2 || token[0] != '"' && token[0] != '\'':
		return nil, fmt.Errorf("unexpected %q", token)
	}
	// Both kinds of quotes take JSON's escapes, and \' as well.
	body := escapeOrQuote.ReplaceAllStringFunc(token[1:len(token)-1], func(match string) string {
		switch match {
		case `\'`:
			return `'`
		case `"`:
			return `\"`
		}
		return match
	})
	var text string
	err := json.Unmarshal([]byte(`"`+body+`"`), &text)
	return text, err
}
