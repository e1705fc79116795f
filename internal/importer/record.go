package importer

import (
	"fmt"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

// A member is one named value of a record: a row of JSON or an event of XES.
type member struct {
	name  []byte
	value doc.Value
	role  role
	// isTime marks text that is declared to be a time.
	isTime bool
	// skip keeps it out of the data.
	skip bool
}

// A mapper finds the fields of records, which unlike a table's rows each have names of their own.
type mapper struct {
	*builder
	members []member
	roles   map[string]role
	// The value of each field, and the name or path that it was found under.
	values  [fieldCount]doc.Value
	sources [fieldCount][]byte
	texts   [fieldCount][]byte // for values that are not text
	data    []byte
}

const maxCachedRoles = 4096

func newMapper(b *builder) mapper { return mapper{builder: b, roles: map[string]role{}} }

func (m *mapper) member(name []byte, v doc.Value) member {
	r, known := m.roles[string(name)]
	if !known {
		if r = m.naming.role(string(name)); len(m.roles) < maxCachedRoles {
			m.roles[string(name)] = r
		}
	}
	return member{name: name, value: v, role: r, skip: r.omit}
}

// choose gives each field its best member, or else the value at its flag's path.
func (m *mapper) choose() {
	var best [fieldCount]*member
	for i := range m.members {
		candidate := &m.members[i]
		if candidate.role.ranks == [fieldCount]uint8{} {
			continue
		}
		for f, rank := range candidate.role.ranks {
			if rank > 0 && (best[f] == nil || rank > best[f].role.ranks[f]) {
				best[f] = candidate
			}
		}
	}
	for f, chosen := range best {
		m.values[f], m.sources[f] = nil, nil
		if chosen != nil {
			m.values[f], m.sources[f], chosen.skip = chosen.value, chosen.name, true
		} else if m.naming.named(field(f)) {
			m.chooseAt(field(f), m.naming.flags[f])
		}
	}
}

// chooseAt takes a field from inside a member, which stays whole.
func (m *mapper) chooseAt(f field, path string) {
	if v := m.at(path); v != nil {
		m.values[f], m.sources[f] = v, []byte(path)
	}
}

// at returns the value at a dotted path, or nil.
func (m *mapper) at(path string) doc.Value {
	for i := range m.members {
		if v := valueAt(m.members[i].name, m.members[i].value, path); v != nil {
			return v
		}
	}
	return nil
}

// below cuts a name and its dot off the start of a path.
func below(name []byte, path string) (rest string, ok bool) {
	if n := len(name); len(path) > n && path[n] == '.' && path[:n] == string(name) {
		return path[n+1:], true
	}
	return "", false
}

func valueAt(name []byte, v doc.Value, path string) doc.Value {
	if string(name) == path {
		return v
	}
	rest, ok := below(name, path)
	if !ok || v.Tag() != doc.Nested {
		return nil
	}
	for o := v.Object(); len(o) > 0; {
		name, v, o = o.Next()
		if found := valueAt(name, v, rest); found != nil {
			return found
		}
	}
	return nil
}

// setFields fills in the five fields. Null and empty text are no value.
func (m *mapper) setFields(f *row.Fields, at span) (timeText []byte, problem string) {
	var texts [fieldCount][]byte
	for i, v := range m.values {
		if v == nil {
			continue
		}
		switch v.Tag() {
		case doc.Null:
		case doc.Text:
			texts[i] = v.Text()
		case doc.Array, doc.Nested:
			return nil, fmt.Sprintf("%s holds an object or a list, which cannot be the %s: name a path to text with --%[2]s", m.sources[i], fields[i].name)
		default:
			m.texts[i] = v.AppendJSON(m.texts[i][:0])
			texts[i] = m.texts[i]
		}
		if m.c.notes.columns[i] == "" {
			m.c.notes.columns[i] = string(m.sources[i])
		}
	}
	f.Subject, f.Type, f.Actor, f.Key = texts[subjectField], texts[typeField], texts[actorField], texts[keyField]
	if len(f.Subject) == 0 {
		f.Flags |= row.NoSubject
	}
	if timeText = trim(texts[atField]); len(timeText) == 0 {
		f.Flags |= row.NoAt
	} else {
		problem = m.readTime(f, m.c.notes.columns[atField], timeText, at)
	}
	if len(f.Type) == 0 {
		problem = "type is missing: --type names its column"
	}
	return timeText, problem
}

// setData makes the data of the members that no field took.
func (m *mapper) setData(f *row.Fields) {
	m.data = m.data[:0]
	for i := range m.members {
		if member := &m.members[i]; !member.skip {
			m.data = m.appendMember(m.data, member, m.naming.omit)
		}
	}
	if f.Data = m.data; len(m.data) > 0 {
		f.Flags |= row.HasData
	}
}

func (m *mapper) appendMember(dst []byte, member *member, omit []string) []byte {
	if member.value.Tag() == doc.Text && m.isNull(member.value.Text()) {
		return dst
	}
	if member.isTime {
		if nanos, ok := m.clock.readDeclared(member.value.Text()); ok {
			return appendTime(doc.AppendSized(dst, member.name), nanos)
		}
	}
	return appendWithout(dst, member.name, member.value, omit)
}

// appendWithout appends a member, less what lies at the paths, in arrays too.
func appendWithout(dst, name []byte, v doc.Value, paths []string) []byte {
	var deeper []string
	for _, path := range paths {
		if path == string(name) {
			return dst
		}
		if rest, ok := below(name, path); ok {
			deeper = append(deeper, rest)
		}
	}
	return appendValueWithout(doc.AppendSized(dst, name), v, deeper)
}

func appendValueWithout(dst []byte, v doc.Value, paths []string) []byte {
	tag := v.Tag()
	if len(paths) == 0 || (tag != doc.Nested && tag != doc.Array) {
		return append(dst, v...)
	}
	dst, start := doc.Open(dst, tag)
	if tag == doc.Array {
		for items := v.Items(); len(items) > 0; {
			v, items = items.Next()
			dst = appendValueWithout(dst, v, paths)
		}
	} else {
		for o := v.Object(); len(o) > 0; {
			var name []byte
			name, v, o = o.Next()
			dst = appendWithout(dst, name, v, paths)
		}
	}
	doc.Close(dst, start)
	return dst
}

// countLacking notes for the summary what a good record of another shape than Daybook's lacks.
func (m *mapper) countLacking(f *row.Fields) {
	if f.Flags&row.NoSubject != 0 && m.opts.Subject != noColumn {
		m.c.notes.withoutSubject++
	}
	if f.Flags&row.NoAt != 0 && m.opts.At != noColumn {
		m.c.notes.withoutTime++
	}
}
