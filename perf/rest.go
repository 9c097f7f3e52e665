package perf

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/perf/process"
)

// The measures of a broker at rest: what it uses while it holds things, and how soon it starts.

const (
	channel = 1
	// queuesPerAnswer is how many queues are declared or deleted for each wait on the broker.
	queuesPerAnswer = 50
)

func (r *running) measureIdle(ctx context.Context, s Scenario, trial *Trial) error {
	return r.holding(ctx, s, trial, func() error {
		before, err := process.CPUTime(r.PID)
		began := time.Now()
		if err = cmp.Or(err, sleep(ctx, s.Idle.Duration)); err != nil {
			return err
		}
		after, err := process.CPUTime(r.PID)
		trial.Figures[IdleCPU] = 100 * float64(after-before) / float64(time.Since(began))
		r.noteMemory(trial.Figures)
		return err
	})
}

// measureStart times a start up to the first login: on a new folder, or again on a filled one.
func (r *running) measureStart(ctx context.Context, s Scenario, trial *Trial) error {
	return r.holding(ctx, s, trial, func() error {
		if trial.Sent > 0 {
			if err := r.restart(ctx, s.Cold); err != nil {
				return err
			}
		}
		connection, err := r.dial(ctx)
		if err != nil {
			return err
		}
		trial.Figures[StartTime] = float64(time.Since(r.launched)) / float64(time.Millisecond)
		r.noteMemory(trial.Figures)
		return connection.Close()
	})
}

func (r *running) restart(ctx context.Context, cold bool) error {
	if err := r.child.Stop(); err != nil {
		return err
	}
	if cold {
		if err := process.Evict(r.DataDir); err != nil {
			return err
		}
	}
	return r.start(ctx)
}

// holding gives the broker the scenario's messages, queues and connections for the length of use.
// It checks afterwards that the messages and connections were still there.
func (r *running) holding(ctx context.Context, s Scenario, trial *Trial, use func() error) (err error) {
	r.queuePrefix = "leveret-perf-" + rand.Text()
	backlog := r.queueName(0)
	queues := make([]string, s.Idle.Queues)
	for i := range queues {
		queues[i] = r.queueName(i + 1)
	}
	if !r.isFresh() {
		defer func() {
			err = cmp.Or(err, r.eachQueue(context.WithoutCancel(ctx), append(queues, backlog), deleteQueue))
		}()
	}
	if trial.Sent, err = r.fill(ctx, s.Load, backlog); err != nil {
		return err
	}
	if err := r.eachQueue(ctx, queues, declareQueue); err != nil {
		return err
	}
	connections := make([]*amqpclient.Conn, s.Idle.Connections)
	for i := range connections {
		if connections[i], err = r.openChannel(ctx); err != nil {
			return fmt.Errorf("idle connection %d: %w", i+1, err)
		}
		defer connections[i].Abort()
	}
	if err := sleep(ctx, s.Idle.Settle); err != nil {
		return err
	}
	if err := use(); err != nil {
		return err
	}
	for i, connection := range connections {
		if err := connection.Close(); err != nil {
			return fmt.Errorf("idle connection %d: %w", i+1, err)
		}
	}
	return r.checkDepth(ctx, backlog, trial.Sent)
}

func (r *running) queueName(number int) string { return fmt.Sprintf("%s-%d", r.queuePrefix, number) }

func (r *running) fill(ctx context.Context, load bench.Config, queue string) (sent int64, err error) {
	if load.Messages == 0 {
		return 0, nil
	}
	load.Consumers, load.Backlog, load.Keep = 0, false, true
	load.Queues, load.Exchange, load.RoutingKey = []string{queue}, bench.DefaultExchange, queue
	result, err := r.runLoad(ctx, load)
	if err != nil {
		return 0, err
	}
	return result.Sent, nil
}

func (r *running) checkDepth(ctx context.Context, queue string, want int64) error {
	if want == 0 {
		return nil
	}
	connection, err := r.openChannel(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	var found frame.QueueDeclareOK
	err = connection.Call(channel, frame.QueueDeclare{Queue: queue, Passive: true}, frame.IDQueueDeclareOK, &found)
	if err == nil && int64(found.MessageCount) != want {
		err = fmt.Errorf("the queue holds %d of the %d messages sent", found.MessageCount, want)
	}
	return err
}

type queueRequest func(queue string, noWait bool) (request frame.Method, answer frame.MethodID)

func declareQueue(queue string, noWait bool) (frame.Method, frame.MethodID) {
	return frame.QueueDeclare{Queue: queue, Durable: true, NoWait: noWait}, frame.IDQueueDeclareOK
}

func deleteQueue(queue string, noWait bool) (frame.Method, frame.MethodID) {
	return frame.QueueDelete{Queue: queue, NoWait: noWait}, frame.IDQueueDeleteOK
}

func (r *running) eachQueue(ctx context.Context, queues []string, ask queueRequest) error {
	if len(queues) == 0 {
		return nil
	}
	connection, err := r.openChannel(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	for i, queue := range queues {
		noWait := (len(queues)-1-i)%queuesPerAnswer != 0
		if request, answer := ask(queue, noWait); noWait {
			err = connection.Send(channel, request)
		} else {
			err = connection.Call(channel, request, answer, nil)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (r *running) openChannel(ctx context.Context) (*amqpclient.Conn, error) {
	connection, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	if err := connection.OpenChannel(channel); err != nil {
		connection.Abort()
		return nil, err
	}
	return connection, nil
}

func sleep(ctx context.Context, duration bench.Duration) error {
	select {
	case <-time.After(time.Duration(duration)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
