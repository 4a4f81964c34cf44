// Usage: peers NAME COUNT 1 [URL]. Prints the nanoseconds that one operation of a Go library takes.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/juju/ratelimit"
	"golang.org/x/time/rate"
	"gopkg.in/eapache/go-resiliency.v1/breaker"
)

// High enough that the limiters do all their work and never refuse.
const perSecond = 1_000_000_000

// An operation is done count times, and returns how many went as meant. Each has its own loop, so
// that no peer pays for a call through a closure.
type operation func(count int) (done int)

func xTimeRate() operation {
	limiter := rate.NewLimiter(perSecond, perSecond)
	return func(count int) (done int) {
		for done < count && limiter.Allow() {
			done++
		}
		return
	}
}

func juju() operation {
	bucket := ratelimit.NewBucketWithRate(perSecond, perSecond)
	return func(count int) (done int) {
		for done < count && bucket.TakeAvailable(1) == 1 {
			done++
		}
		return
	}
}

func eapache() operation {
	closed := breaker.New(5, 1, time.Second)
	return func(count int) (done int) {
		for done < count && closed.Run(func() error { return nil }) == nil {
			done++
		}
		return
	}
}

func get(client *retryablehttp.Client, url string) bool {
	reply, err := client.Get(url)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	_, err = io.ReadAll(reply.Body)
	return err == nil && reply.StatusCode == http.StatusOK
}

func retryable(url string) operation {
	client := retryablehttp.NewClient()
	client.Logger = nil
	return func(count int) (done int) {
		for done < count && get(client, url) {
			done++
		}
		return
	}
}

func wallTime() int64 { return time.Now().UnixNano() }

func cpuTime() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func measure(run operation, count int, clock func() int64) {
	run(count / 4)
	began := clock()
	if run(count) != count {
		log.Fatal("an operation failed")
	}
	fmt.Println(float64(clock()-began) / float64(count))
}

func main() {
	count, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	switch os.Args[1] {
	case "x_time_rate":
		measure(xTimeRate(), count, wallTime)
	case "juju":
		measure(juju(), count, wallTime)
	case "eapache":
		measure(eapache(), count, wallTime)
	case "retryablehttp":
		measure(retryable(os.Args[4]), count, cpuTime)
	default:
		log.Fatalf("%q is not a peer", os.Args[1])
	}
}
