import java.util.concurrent.*;

/** A pool of threads that is given a job now and then. */
public class IdlePool {
    public static void main(String[] arguments) throws Exception {
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(32);
        pool.prestartAllCoreThreads();
        System.out.println("idle");
        for (;;) {
            pool.submit(() -> {}).get();
            Thread.sleep(20);
        }
    }
}
