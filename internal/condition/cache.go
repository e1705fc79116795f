package condition

import "strings"

// cache holds about twice its limit in bytes at most. When the young generation
// is full it becomes the old one, so what goes unused for that long is dropped.
type cache[V any] struct {
	limit, size int
	young, old  map[string]entry[V]
}

type entry[V any] struct {
	value V
	size  int
}

func (c *cache[V]) get(key string) (V, bool) {
	e, ok := c.young[key]
	if !ok {
		if e, ok = c.old[key]; ok {
			c.put(strings.Clone(key), e.value, e.size)
		}
	}
	return e.value, ok
}

// put adds a value, or notes its new size.
func (c *cache[V]) put(key string, value V, size int) {
	if c.young == nil || c.size > c.limit {
		c.young, c.old, c.size = map[string]entry[V]{}, c.young, 0
	}
	c.size += size - c.young[key].size
	c.young[key] = entry[V]{value, size}
}

func (c *cache[V]) delete(key string) {
	c.size -= c.young[key].size
	delete(c.young, key)
	delete(c.old, key)
}
