package client

import (
	"time"

	"leveret.example/leveret/frame"
)

const (
	// ackGrace is how long a stop waits for acks. One that crosses our close is void, and its
	// message would come back after the restart.
	ackGrace = 200 * time.Millisecond
	// closePatience is how long a client has to answer the close at a stop.
	closePatience = time.Second
)

// Stop closes every connection with 320, and calls stopped once all have gone.
func (h *Host) Stop(stopped func()) {
	h.stopped = stopped
	grace := time.Duration(0)
	for _, ch := range h.channels {
		if ch.state == open && (len(ch.consumers) > 0 || ch.tags.Len() > 0) {
			ch.haltConsumers()
			grace = ackGrace
		}
	}
	h.postOutbox()
	h.loop.NewTimer(h.closeAll).Reset(grace)
}

func (h *Host) closeAll() {
	for c := range h.connections {
		c.abort(frame.Errorf(frame.ConnectionForced, "broker forced connection closure with reason 'shutdown'"), 0)
		c.timer.Reset(closePatience)
	}
	h.postOutbox()
	h.checkStopped()
}

func (h *Host) checkStopped() {
	if stopped := h.stopped; stopped != nil && len(h.connections) == 0 {
		h.stopped = nil
		stopped()
	}
}
