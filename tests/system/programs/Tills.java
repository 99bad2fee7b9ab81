import java.util.concurrent.Executors;

/** Tills: three threads named clerk wait for one monitor, and a pool's thread waits for work. */
public class Tills {
    static synchronized void pay() {}

    public static synchronized void main(String[] arguments) throws Exception {
        Executors.newFixedThreadPool(1).submit(() -> {}).get();
        for (int i = 0; i < 3; i++) {
            Thread clerk = new Thread(Tills::pay, "clerk");
            clerk.start();
            while (clerk.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        }
        System.out.println("ready");
        Thread.sleep(100000);
    }
}
