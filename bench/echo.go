package bench

import "leveret.example/leveret/frame"

// echo is an RPC server's copy of the request that it is reading.
type echo struct {
	replyTo, body []byte
}

func (e *echo) begin(properties frame.Properties) {
	e.replyTo, e.body = append(e.replyTo[:0], properties.Get(frame.ReplyTo)...), e.body[:0]
}

func (e *echo) add(part []byte) { e.body = append(e.body, part...) }

// appendReply sends the body back. Its stamp tells the caller which request it answers.
func (e *echo) appendReply(out []byte, frameMax int) []byte {
	out = frame.BasicPublish{RoutingKey: e.replyTo}.Append(out, channel)
	out = frame.AppendContentHeader(out, channel, frame.NoProperties, len(e.body))
	return frame.AppendBody(out, channel, e.body, frameMax)
}
