// Workers that wait for jobs, a listener, and a pooled HTTP connection that has had its answer.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"time"
)

func main() {
	jobs := make(chan int)
	for i := 0; i < 32; i++ {
		go func() {
			runtime.LockOSThread()
			for range jobs {
			}
		}()
	}
	server := httptest.NewServer(http.NotFoundHandler())
	answer, err := http.Get(server.URL)
	if err != nil {
		panic(err)
	}
	io.Copy(io.Discard, answer.Body)
	answer.Body.Close()
	fmt.Println("idle")
	for range time.Tick(20 * time.Millisecond) {
		jobs <- 0
	}
}
