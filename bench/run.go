package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"leveret.example/leveret/internal/amqpclient"
)

const (
	never micros = math.MaxInt64
	// pollPeriod is how often a run asks whether it is done.
	pollPeriod micros = 5000
	// grace bounds each step of winding down when the run has been interrupted or has failed.
	grace = Duration(2 * time.Second)
)

// event is closed when it happens.
type event chan struct{}

func (e event) happened() bool {
	select {
	case <-e:
		return true
	default:
		return false
	}
}

// run is conducted by the goroutine that called Run.
type run struct {
	config   *Config
	uris     []amqpclient.URI
	topology *topology
	recorder *recorder
	broker   string
	crowded  bool // the producers could keep every processor from the consumers

	sending, receiving []*client
	consumers          []*consumer
	alarms             []*alarm
	dialers            int
	serving            sync.WaitGroup

	started   event // producers may begin; startedAt is set
	draining  event // the window is over; endedAt is set
	stopping  event // consumers cancel, and nothing reconnects
	closing   event
	startedAt micros
	endedAt   micros

	failure                   context.Context
	fail                      context.CancelCauseFunc
	lifetime, controlLifetime context.Context
	abort, abortControl       context.CancelFunc
	breaks                    atomic.Int64
	blocked                   atomic.Pointer[string]

	window   window
	arrivals arrivalWatch
	silenced bool // every consumer's last delivery is known to have come
}

// Run carries out a run and removes what it declared. Ending the context ends the run early,
// with a result and no error. If the run breaks down after it has begun, there is both an error
// and a result.
func Run(ctx context.Context, config Config) (*Result, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	r, err := newRun(config.withImplications())
	if err != nil {
		return nil, err
	}
	defer r.abortControl()
	// A call to a broker that hangs must not hold up an interrupted run.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Duration(grace), r.abortControl) })()

	if err := r.setUp(ctx); err != nil {
		close(r.draining)
		close(r.stopping)
		r.abort()
		r.disconnect()
		_ = r.cleanUp(ctx) // the first error is the one to report
		return nil, err
	}
	r.measure(ctx)
	r.drain(ctx)
	r.disconnect()
	result := r.result()
	if err := r.cleanUp(ctx); err != nil {
		result.notice("Could not remove what the run declared: %v.", err)
	}
	return result, context.Cause(r.failure)
}

func (r *run) setUp(ctx context.Context) error {
	disarm := context.AfterFunc(ctx, r.abortAll)
	err := r.open()
	if !disarm() {
		return context.Cause(ctx)
	}
	return err
}

func (r *run) abortAll() {
	r.abort()
	r.abortControl()
}

func (r *run) open() error {
	if err := r.topology.survey(); err != nil {
		return err
	}
	r.broker = r.topology.control.conn.Broker()
	r.topology.durable = r.config.Persistent || refusesTransientQueues(r.broker)
	if err := r.topology.declare(never); err != nil {
		return err
	}
	r.assemble()
	clients := r.sending
	if !r.config.Backlog {
		clients = slices.Concat(r.receiving, r.sending)
	}
	if err := r.connect(clients); err != nil {
		return err
	}
	for i := 0; r.config.Churn != "" && i < r.config.Churners; i++ {
		c := r.newChurner(i)
		if err := c.use(func(*amqpclient.Conn) error { return context.Cause(r.failure) }); err != nil {
			return err
		}
		r.serving.Go(c.serve)
	}
	return nil
}

func (r *run) connect(clients []*client) error {
	for _, c := range clients {
		if err := context.Cause(r.failure); err != nil {
			return err
		}
		if err := c.connect(); err != nil {
			return err
		}
		r.serving.Go(c.serve)
	}
	return nil
}

func call(hook func()) {
	if hook != nil {
		hook()
	}
}

func (r *run) measure(ctx context.Context) {
	config, recorder := r.config, r.recorder
	r.startedAt = now()
	recorder.start(r.startedAt)
	r.window.start = reading{at: r.startedAt, cpu: recorder.last.cpu}
	close(r.started)
	if config.Warmup > 0 {
		recorder.phase = WarmingUp
		r.wait(ctx, r.startedAt+config.Warmup.micros(), r.workDone)
		r.window.start = recorder.sample()
	}
	recorder.phase = Measuring
	call(config.Hooks.WindowStarted)

	deadline := never
	if config.Duration > 0 {
		deadline = r.window.start.at + config.Duration.micros()
	}
	if config.Backlog {
		r.fillBacklog(ctx, deadline)
	}
	done := r.wait(ctx, deadline, r.workDone)
	r.endedAt = now()
	close(r.draining)
	r.window.end = recorder.sample()
	if last := r.window.end.lastDelivery; done && last > r.window.start.at {
		r.window.end.at = last // not the later moment at which it was noticed
	}
	call(config.Hooks.WindowEnded)
}

func (r *run) fillBacklog(ctx context.Context, deadline micros) {
	if r.wait(ctx, deadline, r.backlogFilled) {
		r.window.filled = r.recorder.read()
		call(r.config.Hooks.BacklogFilled)
		r.window.resumed = r.recorder.read()
	}
	r.arrivals = arrivalWatch{}
	if err := r.connect(r.receiving); err != nil {
		r.fail(err)
	}
}

// wait takes samples until done says so, which it reports, or the run's time or luck is up.
func (r *run) wait(ctx context.Context, deadline micros, done func() bool) bool {
	var alarm alarm
	for !done() {
		at, sampleAt := now(), r.recorder.nextSampleAt()
		// Samples that take longer than their interval never reach the select below.
		if at >= deadline || ctx.Err() != nil || r.failure.Err() != nil {
			return false
		}
		// A sample just before the deadline would leave a sliver for the next.
		if at >= sampleAt && deadline-at > r.config.Interval.micros()/10 {
			r.recorder.sample()
			continue
		}
		select {
		case <-alarm.after(min(deadline-at, pollPeriod).duration()):
		case <-ctx.Done():
			return false
		case <-r.failure.Done():
			return false
		}
	}
	return true
}

// drain waits for what is on its way, and then makes sure that nothing more can come.
func (r *run) drain(ctx context.Context) {
	r.recorder.phase = Draining
	limit := r.config.Drain.micros()
	settled := func() bool { return r.published() && (r.sated() || r.arrived()) }
	if !r.wait(ctx, now()+limit, settled) && ctx.Err() != nil {
		limit = min(limit, grace.micros())
		r.wait(context.Background(), now()+limit, settled)
	}
	r.noticeStrangers()
	r.silence(max(limit, grace.micros()))
	if rest := r.recorder.read(); rest.Counts != r.recorder.last.Counts {
		r.recorder.sample()
	}
}

// silence cancels the consumers. The broker's answer comes after its last delivery.
func (r *run) silence(limit micros) {
	before := r.recorder.read().Received
	close(r.stopping)
	answered := r.wait(context.Background(), now()+limit, func() bool {
		return all(r.consumers, func(c *consumer) bool { return c.silent.Load() || c.gone.Load() })
	})
	r.silenced = all(r.consumers, func(c *consumer) bool { return c.silent.Load() })
	if !answered && r.recorder.read().Received == before {
		r.fail(fmt.Errorf("the broker stopped answering: nothing came in %v", limit.duration()))
	}
}

func (r *run) disconnect() {
	close(r.closing)
	defer time.AfterFunc(time.Duration(grace), r.abortAll).Stop()
	r.serving.Wait()
	r.abort()
	for _, a := range r.alarms {
		a.precise.close()
	}
}

// cleanUp gets a new connection if the old one broke unnoticed, or was aborted.
func (r *run) cleanUp(ctx context.Context) error {
	control := &r.topology.control
	defer control.close()
	if r.config.Keep {
		return nil
	}
	if ctx.Err() != nil || r.failure.Err() != nil {
		control.options.Timeout = time.Duration(min(grace, r.config.Timeout))
	}
	control.lifetime = context.Background()
	old := control.conn != nil
	err := r.topology.remove()
	if old && err != nil && transient(err) {
		err = r.topology.remove()
	}
	return err
}
