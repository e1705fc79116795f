package otlp

import (
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// Answer returns the body of the 200 for a batch: empty for a full success, and
// otherwise a partial success, which exporters report and do not retry.
func (s Signal) Answer(b *Batch, encoding Encoding) []byte {
	if encoding == JSON {
		partial, answer := object{json: []byte{'{'}}, object{json: []byte{'{'}}
		if b.Rejected > 0 {
			partial.text(s.rejectedField, strconv.FormatInt(b.Rejected, 10))
			partial.text("errorMessage", b.Cause)
		}
		answer.nested("partialSuccess", partial.close())
		return answer.close()
	}
	if b.Rejected == 0 {
		return nil
	}
	const partialSuccess, rejected, errorMessage = 1, 1, 2
	partial := protowire.AppendVarint(protowire.AppendTag(nil, rejected, protowire.VarintType), uint64(b.Rejected))
	partial = appendField(partial, errorMessage, validText(b.Cause))
	return appendField(nil, partialSuccess, string(partial))
}

// Failure returns the body of a 4xx or 5xx: a google.rpc.Status with only a message.
func Failure(message string, encoding Encoding) []byte {
	if encoding == JSON {
		status := object{json: []byte{'{'}}
		status.text("message", message)
		return status.close()
	}
	const messageField = 2
	return appendField(nil, messageField, validText(message))
}

func appendField(dst []byte, number protowire.Number, content string) []byte {
	return protowire.AppendString(protowire.AppendTag(dst, number, protowire.BytesType), content)
}
