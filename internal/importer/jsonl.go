package importer

import "bytes"

func splitLines(c *chunk) (length int, err error) {
	if c.last {
		return len(c.data), nil
	}
	return bytes.LastIndexByte(c.data, '\n') + 1, nil
}

// eachLine passes each line that is not blank, without the white space around it.
func eachLine(data []byte, visit func(span)) {
	for start := 0; start < len(data); {
		if data[start] != '{' {
			// Files that were joined keep their byte-order marks.
			if bytes.HasPrefix(data[start:], []byte(byteOrderMark)) {
				start += len(byteOrderMark)
			}
			if start = skipSpace(data, start); start == len(data) {
				return
			}
		}
		end := len(data)
		if n := bytes.IndexByte(data[start:], '\n'); n >= 0 {
			end = start + n
		}
		visit(span{start, end})
		start = end + 1
	}
}
