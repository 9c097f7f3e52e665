package conformance

import "testing"

func TestProposedLimits(t *testing.T) {
	t.Parallel()
	assertEqual(t, "connection.tune", dialRaw(t).logIn(), tuning{2047, 131072, 60})
}

func TestAcceptedLimits(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]tuning{
		"smallest":       {1, 8192, 0},
		"largest":        {2047, 131072, 60},
		"long heartbeat": {2047, 131072, 65535},
	} {
		runParallel(t, name, func(t *testing.T) { connectRawTuned(t, limits).roundTrip(1) })
	}
}

func TestRefusedLimits(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]tuning{
		"frame_max too small":   {2047, 8191, 0},
		"frame_max too large":   {2047, 131073, 0},
		"frame_max zero":        {2047, 0, 0},
		"channel_max too large": {2048, 131072, 0},
		"channel_max zero":      {0, 131072, 0},
	} {
		runParallel(t, name, func(t *testing.T) {
			r := dialRaw(t)
			r.logIn()
			r.sendTuneOK(limits)
			r.sendOpen("/")
			r.expectEnd()
		})
	}
}
