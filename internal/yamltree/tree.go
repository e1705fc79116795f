// Package yamltree reads YAML that people write by hand, node by node, and
// collects what is wrong with it by line and column.
package yamltree

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// MaxBytes bounds a document, and what it may grow to through aliases.
const MaxBytes = 1 << 20

// Document is a parsed file.
type Document struct {
	Root Node
	// Faults grows as nodes are read.
	Faults []Fault

	lines   []string
	anchors map[string]Node
	aliased int // the size of all that aliases have repeated
}

// Fault is something wrong at a place in a document. Both count from 1.
type Fault struct {
	Line, Column int
	Message      string
}

// Parse reads one YAML document. It is never nil; look at Faults.
func Parse(source []byte) *Document {
	d := &Document{anchors: map[string]Node{}}
	d.Root = Node{doc: d, line: 1, column: 1}
	switch {
	case len(source) > MaxBytes:
		d.Root.Failf("the file is over the limit of 1 MiB")
	case !utf8.Valid(source):
		d.Root.Failf("the file is not valid UTF-8")
	default:
		source = bytes.TrimPrefix(source, []byte("\ufeff"))
		d.parse(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(source)))
	}
	return d
}

// quotingAdvice is for a line whose value YAML takes for its own syntax, as it does many a guard.
func (d *Document) quotingAdvice(at *token.Token) string {
	if at == nil || at.Position.Line < 1 || at.Position.Line > len(d.lines) {
		return ""
	}
	_, text, _ := strings.Cut(d.lines[at.Position.Line-1], ": ")
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "`") && !strings.HasPrefix(text, `"`) && !strings.Contains(text, ": ") {
		return ""
	}
	return "; a value that starts with a backtick or a quote, or holds a colon, goes whole inside single quotes"
}

func (d *Document) parse(text string) {
	// A fault in the YAML library must not take a server down.
	defer func() {
		if cause := recover(); cause != nil {
			d.at(nil).Failf("invalid YAML: the parser failed: %v", cause)
		}
	}()
	d.lines = strings.Split(text, "\n")
	tokens := lexer.Tokenize(text)
	if d.checkShape(tokens); d.Faults != nil {
		return
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		d.at(syntax.GetToken()).Failf("invalid YAML: %s%s", syntax.GetMessage(), d.quotingAdvice(syntax.GetToken()))
		return
	} else if err != nil {
		d.Root.Failf("invalid YAML: %v", err)
		return
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	if len(docs) > 1 {
		d.at(docs[1].Body.GetToken()).Failf("the file holds more than one YAML document")
	} else if len(docs) == 1 {
		d.Root = d.convert(docs[0].Body)
	}
}

func (d *Document) at(t *token.Token) Node {
	if t == nil || t.Position == nil {
		return Node{doc: d, line: 1, column: 1}
	}
	return Node{doc: d, line: max(t.Position.Line, 1), column: max(t.Position.Column, 1)}
}

// convert resolves aliases, which share their anchor's nodes and count at its
// full size.
func (d *Document) convert(source ast.Node) Node {
	n := d.at(source.GetToken())
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		n = d.convert(source.Value)
		d.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		anchored, ok := d.anchors[source.Value.GetToken().Value]
		if !ok {
			n.Failf("this alias names no earlier anchor")
		} else if d.aliased += anchored.size; d.aliased > MaxBytes {
			n.Failf("with its aliases written out, the file is over the limit of 1 MiB")
		} else {
			n = anchored
		}
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range source.Values {
			n.adopt(d.convert(item))
		}
	case *ast.MappingNode:
		n.kind = mapping
		for _, pair := range source.Values {
			n.adopt(d.convert(pair.Key))
			n.adopt(d.convert(pair.Value))
		}
		if len(n.children) > 0 {
			n.line, n.column = n.children[0].line, n.children[0].column
		}
	case *ast.LiteralNode:
		n.line, n.column = n.line+1, 1
		n.setScalar(source.Value.Value, true)
	case *ast.TagNode:
		n.Failf("YAML tags are not supported: put text that starts with ! in quotes")
	case ast.ScalarNode:
		t := source.GetToken()
		n.setScalar(t.Value, t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType)
	default:
		n.Failf("this kind of YAML is not supported: use mappings, lists and plain values")
	}
	return n
}
