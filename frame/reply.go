package frame

import "fmt"

// ReplyCode says why a channel or connection closed, or why a message came back.
type ReplyCode uint16

// The reply codes.
const (
	ReplySuccess       ReplyCode = 200
	NoRoute            ReplyCode = 312
	ConnectionForced   ReplyCode = 320
	AccessRefused      ReplyCode = 403
	NotFound           ReplyCode = 404
	ResourceLocked     ReplyCode = 405
	PreconditionFailed ReplyCode = 406
	FrameError         ReplyCode = 501
	SyntaxError        ReplyCode = 502
	CommandInvalid     ReplyCode = 503
	ChannelError       ReplyCode = 504
	UnexpectedFrame    ReplyCode = 505
	ResourceError      ReplyCode = 506
	NotAllowed         ReplyCode = 530
	NotImplemented     ReplyCode = 540
	InternalError      ReplyCode = 541
)

var replyNames = map[ReplyCode]string{
	ReplySuccess: "REPLY_SUCCESS", NoRoute: "NO_ROUTE", ConnectionForced: "CONNECTION_FORCED",
	AccessRefused: "ACCESS_REFUSED", NotFound: "NOT_FOUND", ResourceLocked: "RESOURCE_LOCKED",
	PreconditionFailed: "PRECONDITION_FAILED", FrameError: "FRAME_ERROR", SyntaxError: "SYNTAX_ERROR",
	CommandInvalid: "COMMAND_INVALID", ChannelError: "CHANNEL_ERROR", UnexpectedFrame: "UNEXPECTED_FRAME",
	ResourceError: "RESOURCE_ERROR", NotAllowed: "NOT_ALLOWED", NotImplemented: "NOT_IMPLEMENTED",
	InternalError: "INTERNAL_ERROR",
}

// String returns the name that starts a reply text, such as "NOT_FOUND".
func (c ReplyCode) String() string { return replyNames[c] }

// ClosesConnection tells a hard error from one that closes only its channel.
func (c ReplyCode) ClosesConnection() bool { return c == ConnectionForced || c >= FrameError }

// Exception is a refusal that closes a channel or a connection.
type Exception struct {
	Code ReplyCode
	Text string
}

// Errorf returns an exception whose text is the code's name and an explanation, cut to fit a frame.
func Errorf(code ReplyCode, format string, args ...any) *Exception {
	text := code.String() + " - " + fmt.Sprintf(format, args...)
	if len(text) > MaxShortString {
		text = text[:MaxShortString-3] + "..."
	}
	return &Exception{Code: code, Text: text}
}

func (e *Exception) Error() string { return fmt.Sprintf("%d %s", uint16(e.Code), e.Text) }
