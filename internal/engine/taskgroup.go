package engine

import (
	"context"
	"sync"
)

// taskGroup runs goroutines that are stopped together.
type taskGroup struct {
	ctx        context.Context
	cancel     context.CancelFunc
	onFailure  func(error)
	goroutines sync.WaitGroup
}

// newTaskGroup returns a group that calls onFailure for each task that fails before the group is stopped.
func newTaskGroup(ctx context.Context, onFailure func(error)) *taskGroup {
	group := &taskGroup{onFailure: onFailure}
	group.ctx, group.cancel = context.WithCancel(ctx)
	return group
}

// Go runs task in a goroutine.
func (g *taskGroup) Go(task func(context.Context) error) {
	g.goroutines.Go(func() {
		err := task(g.ctx)
		if err != nil && g.ctx.Err() == nil {
			g.onFailure(err)
		}
	})
}

// stop cancels the tasks, and waits for them.
func (g *taskGroup) stop() {
	g.cancel()
	g.goroutines.Wait()
}
