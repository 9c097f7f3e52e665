package conformance

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// TestRandomWorkAgainstALedger runs seeded actions; the broker's timing varies from run to run.
func TestRandomWorkAgainstALedger(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		runParallel(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorkload(t, seed)
			for range 2000 {
				w.step()
			}
			w.finish()
		})
	}
}

// copyID names one queue's copy of a message.
type copyID struct{ queue, body string }

// ledger holds the copies that are confirmed or about to be, and not yet acked.
type ledger struct {
	t           *testing.T
	outstanding map[copyID]*ledgerEntry
}

type ledgerEntry struct{ everDelivered, held bool }

func (l ledger) recordDelivery(queue string, delivery amqp.Delivery) copyID {
	l.t.Helper()
	id := copyID{queue, string(delivery.Body)}
	switch entry := l.outstanding[id]; {
	case entry == nil:
		l.t.Fatalf("%v was delivered after its ack, or never published", id)
	case entry.held:
		l.t.Fatalf("%v was delivered while another delivery of it is unsettled", id)
	case entry.everDelivered && !delivery.Redelivered:
		l.t.Fatalf("%v was delivered again without the redelivered flag", id)
	default:
		entry.everDelivered, entry.held = true, true
	}
	return id
}

type heldCopy struct {
	id  copyID
	tag uint64
}

// worker is a channel with at most one consumer.
type worker struct {
	*client
	queue      string
	deliveries <-chan amqp.Delivery
	held       []heldCopy
}

type workload struct {
	ledger
	random    *rand.Rand
	publisher *client
	everyone  string
	queues    []string
	workers   []*worker
	confirms  []*amqp.DeferredConfirmation
}

func newWorkload(t *testing.T, seed uint64) *workload {
	w := &workload{
		ledger:    ledger{t, map[copyID]*ledgerEntry{}},
		random:    rand.New(rand.NewPCG(seed, 0)),
		publisher: connect(t),
	}
	must(t, w.publisher.Confirm(false))
	w.everyone = w.publisher.declareExchange("fanout")
	for range 4 {
		queue := w.publisher.declareQueue()
		w.publisher.bind(queue, w.everyone, "", nil)
		w.queues = append(w.queues, queue)
		c := connect(t)
		w.workers = append(w.workers, &worker{client: c}, &worker{client: c.newChannel()})
	}
	return w
}

func (w *workload) step() {
	chosen, queue := w.workers[w.random.IntN(len(w.workers))], w.queues[w.random.IntN(len(w.queues))]
	w.collectDeliveries(chosen)
	switch roll := w.random.IntN(100); {
	case roll < 25:
		w.publish("", queue, queue)
	case roll < 35:
		w.publish(w.everyone, "", w.queues...)
	case roll < 60:
		w.settle(chosen, false)
	case roll < 72:
		w.settle(chosen, true)
	case roll < 88:
		w.startConsumer(chosen, queue)
	case roll < 96:
		w.cancelConsumer(chosen)
	default:
		w.closeChannel(chosen)
		*chosen = worker{client: chosen.newChannel()}
	}
}

func (w *workload) publish(exchange, key string, reached ...string) {
	body := fmt.Sprint(len(w.confirms))
	for _, queue := range reached {
		w.outstanding[copyID{queue, body}] = &ledgerEntry{}
	}
	confirm, err := w.publisher.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body)})
	must(w.t, err)
	w.confirms = append(w.confirms, confirm)
}

func (w *workload) hold(holder *worker, delivery amqp.Delivery) {
	holder.held = append(holder.held, heldCopy{w.recordDelivery(holder.queue, delivery), delivery.DeliveryTag})
}

func (w *workload) collectDeliveries(holder *worker) {
	for {
		select {
		case delivery, open := <-holder.deliveries:
			if !open {
				w.t.Fatal("the broker ended a consumer")
			}
			w.hold(holder, delivery)
		default:
			return
		}
	}
}

func (w *workload) settle(holder *worker, requeue bool) {
	if len(holder.held) == 0 {
		return
	}
	last, withEarlier := w.random.IntN(len(holder.held)), w.random.IntN(2) == 0
	first := last
	if withEarlier {
		first = 0
	}
	if requeue {
		must(w.t, holder.Nack(holder.held[last].tag, withEarlier, true))
	} else {
		must(w.t, holder.Ack(holder.held[last].tag, withEarlier))
	}
	for _, settled := range holder.held[first : last+1] {
		w.outstanding[settled.id].held = false
		if !requeue {
			delete(w.outstanding, settled.id)
		}
	}
	holder.held = slices.Delete(holder.held, first, last+1)
}

func (w *workload) startConsumer(holder *worker, queue string) {
	if holder.deliveries != nil {
		return
	}
	must(w.t, holder.Qos(w.random.IntN(6), 0, w.random.IntN(4) == 0))
	holder.queue, holder.deliveries = queue, holder.consume(queue, "worker")
}

func (w *workload) cancelConsumer(holder *worker) {
	if holder.deliveries == nil {
		return
	}
	must(w.t, holder.Cancel("worker", false))
	for delivery := range holder.deliveries {
		w.hold(holder, delivery)
	}
	holder.deliveries = nil
}

func (w *workload) closeChannel(holder *worker) {
	must(w.t, holder.Close())
	for _, returned := range holder.held {
		w.outstanding[returned.id].held = false
	}
}

// finish checks that every publish was confirmed, and that the queues hold exactly what was never acked.
func (w *workload) finish() {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	for _, confirm := range w.confirms {
		acked, err := confirm.WaitContext(ctx)
		must(w.t, err)
		assertEqual(w.t, "publish acked", acked, true)
	}
	for _, holder := range w.workers {
		w.closeChannel(holder)
	}
	remaining := map[string]int{}
	for id := range w.outstanding {
		remaining[id.queue]++
	}
	for _, queue := range w.queues {
		w.publisher.awaitReady(queue, remaining[queue])
		for range remaining[queue] {
			w.recordDelivery(queue, w.publisher.get(queue))
		}
		w.publisher.expectDrained(queue)
	}
}
