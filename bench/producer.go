package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

const (
	// maxCatchUp is how long a producer that is behind its schedule goes on after the window.
	maxCatchUp = Duration(2 * time.Second)
	// patience is how long a producer with a full window waits before it looks for the reason.
	patience = time.Second
	// maxBusy is a few batches' time.
	maxBusy micros = 200
)

// producer numbers its messages from zero, across connections. Message n is number n/len(lanes)
// of lane n%len(lanes).
type producer struct {
	run      *run
	meter    *meter
	index    int
	lanes    []laneCursor
	sizes    []int // a shuffled cycle
	copies   uint64
	confirms confirmWindow

	sent      atomic.Uint64
	landed    atomic.Uint64 // copies that were delivered, or never will be
	resumedAt atomic.Uint64 // the first message of the current connection
	finished  atomic.Bool   // the broker has dealt with the last message
	wake      chan struct{}

	// The rest belongs to the goroutine that publishes.
	batch      batch
	alarm      *alarm
	lane, size int
	breaksSeen int64
	busySince  micros
}

type laneCursor struct {
	routes []route
	stream *stream
	route  int
	nextID messageID
}

// sizeCycle has each size as often as its weight, in an order that is the same on every run.
func sizeCycle(mix SizeMix) []int {
	var cycle []int
	for _, size := range mix {
		cycle = append(cycle, slices.Repeat([]int{max(size.Bytes, MinSize)}, size.Weight)...)
	}
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(cycle), func(i, j int) { cycle[i], cycle[j] = cycle[j], cycle[i] })
	return cycle
}

func (p *producer) prepare(conn *amqpclient.Conn) error {
	p.batch.frameMax = conn.FrameMax()
	p.resumedAt.Store(p.sent.Load())
	if err := limitUnsent(conn.Socket()); err != nil {
		return err
	}
	switch config := p.run.config; {
	case config.ProducerTx > 0:
		return selectTransactions(conn)
	case config.Confirm > 0:
		return conn.Call(channel, frame.ConfirmSelect{}, frame.IDConfirmSelectOK, nil)
	}
	return nil
}

func selectTransactions(conn *amqpclient.Conn) error {
	return conn.Call(channel, frame.TxSelect{}, frame.IDTxSelectOK, nil)
}

// schedule spreads the producers over one gap between messages, so that they do not come in bursts.
func (p *producer) schedule() schedule {
	return newSchedule(p.run.startedAt, p.run.config.Rate, float64(p.index)/float64(p.run.config.Producers))
}

// publish sends until the producer is done or the connection ends.
func (p *producer) publish(conn *amqpclient.Conn) {
	plan := p.schedule()
	for {
		at := now()
		count := p.quota(plan, at)
		if count == 0 || p.run.stopping.happened() {
			break
		}
		if room := p.room(); room > 0 {
			count = min(count, room)
		} else if p.await(conn, p.run.draining, func() bool { return p.room() > 0 || p.quota(plan, now()) == 0 }) {
			continue
		} else {
			return
		}
		if plan.paced() {
			if count = min(count, plan.due(at)-p.sent.Load()); count == 0 {
				p.alarm.sleepUntil(max(plan.at(p.sent.Load()), at+minSleep), p.run.draining)
				p.busySince = 0
				continue
			}
		}
		if p.send(conn, count, plan, at) != nil {
			return
		}
		p.share(at)
	}
	if p.run.config.ProducerTx > 0 && p.confirms.partlyFull() {
		_ = conn.Send(channel, frame.TxCommit{})
	}
	if p.await(conn, nil, p.confirms.empty) {
		// A channel's methods are handled in order, so the answer comes after the last publish.
		_ = conn.Send(channel, frame.BasicQos{})
	}
}

// quota returns how many more messages the producer is to send.
func (p *producer) quota(plan schedule, at micros) uint64 {
	total := uint64(math.MaxUint64)
	if messages := p.run.config.Messages; messages > 0 {
		total = uint64(messages)
	}
	if p.run.draining.happened() {
		if !plan.paced() || at > p.run.endedAt+min(maxCatchUp, p.run.config.Drain/2).micros() {
			return 0
		}
		total = min(total, plan.due(p.run.endedAt))
	}
	return total - min(total, p.sent.Load())
}

// room returns how many messages the windows allow now.
func (p *producer) room() uint64 {
	config, room := p.run.config, p.confirms.room()
	if config.WriteEach {
		room = min(room, 1)
	}
	if config.InFlight == 0 || p.copies == 0 {
		return room
	}
	expected := p.sent.Load() * p.copies
	landed := p.landed.Load()
	if landed > expected { // messages that were written off came after all
		landed = min(p.landed.Add(expected-landed), expected)
	}
	inFlight := (expected - landed + p.copies - 1) / p.copies
	return min(room, uint64(config.InFlight)-min(inFlight, uint64(config.InFlight)))
}

func (p *producer) send(conn *amqpclient.Conn, count uint64, plan schedule, at micros) error {
	first := p.sent.Load()
	n := first
	for ; n < first+count && !p.batch.full(); n++ {
		if plan.paced() {
			at = plan.at(n)
		}
		lane := &p.lanes[p.lane]
		p.batch.add(&lane.routes[lane.route], lane.nextID, at, p.sizes[p.size])
		p.confirms.note(n, at)
		lane.nextID = lane.nextID.plus(1)
		lane.route = following(lane.route, len(lane.routes))
		p.lane, p.size = following(p.lane, len(p.lanes)), following(p.size, len(p.sizes))
	}
	p.sent.Store(n)
	if p.run.config.ProducerTx > 0 && p.confirms.room() == 0 {
		p.batch.bytes = frame.TxCommit{}.Append(p.batch.bytes, channel)
	}
	p.meter.count(Counts{Sent: int64(n - first)})
	return p.batch.writeTo(conn)
}

// share keeps a producer that never has to wait from starving the consumers of a processor.
func (p *producer) share(at micros) {
	switch {
	case !p.run.crowded:
	case p.busySince == 0:
		p.busySince = at
	case at-p.busySince > p.timeSlice():
		p.alarm.yield()
		p.busySince = 0
	}
}

// timeSlice is short where latency is what is measured.
func (p *producer) timeSlice() micros {
	if p.run.config.Rate > 0 {
		return minSleep
	}
	return maxBusy
}

// following steps through a cycle without dividing.
func following(index, length int) int {
	if index+1 == length {
		return 0
	}
	return index + 1
}

// await returns true once ready does. It asks at every confirm and delivery, and when hint happens.
func (p *producer) await(conn *amqpclient.Conn, hint event, ready func() bool) bool {
	p.busySince = 0
	for stuckSince := now(); !ready(); {
		select {
		case <-p.wake:
			stuckSince = 0
		case <-hint:
			hint = nil
		case <-conn.Ended():
			return false
		case <-p.run.stopping:
			return false
		case <-p.alarm.after(patience):
			if stuckSince == 0 {
				stuckSince = now() - Duration(patience).micros()
			}
			p.investigate(now() - stuckSince)
		}
	}
	return true
}

// investigate deals with a window that stays full.
func (p *producer) investigate(stuckFor micros) {
	if breaks := p.run.breaks.Load(); breaks != p.breaksSeen {
		// What was in flight at a break may never land.
		p.breaksSeen = breaks
		p.landed.Store(p.sent.Load() * p.copies)
	}
	if timeout := p.run.config.Timeout; stuckFor > (timeout+p.run.config.DeadLetterAfter).micros()+p.run.config.consumerPause() {
		p.run.fail(fmt.Errorf("producer %d: no confirm or delivery in %v", p.index, timeout))
	}
}

func (p *producer) land(copies uint64) {
	if p.run.config.InFlight > 0 {
		p.landed.Add(copies)
		p.nudge()
	}
}

func (p *producer) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *producer) excuse(n uint64) {
	lanes := uint64(len(p.lanes))
	p.lanes[n%lanes].stream.excuse(n / lanes)
}

func (p *producer) returned(m *inspection) {
	p.meter.count(Counts{Returned: 1})
	if lane := (m.id.source() - p.lanes[0].stream.source) & sourceMask; m.stamped && int(lane) < len(p.lanes) {
		s := p.lanes[lane].stream
		s.excuse(m.id.sequenceNear(s.sent()))
	}
}

// unsent is for when the producer has ended.
func (p *producer) unsent() int64 {
	if plan := p.schedule(); plan.paced() {
		return int64(p.quota(plan, p.run.endedAt))
	}
	return 0
}
