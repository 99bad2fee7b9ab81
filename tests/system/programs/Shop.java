/** Shop: checkout spends all the time in total, from when it makes /tmp/ready until it is killed. */
public class Shop {
    static long total(int items) {
        return items < 2 ? 1 : total(items - 1) + total(items - 2);
    }

    static void checkout() throws Exception {
        for (int round = 0; total(30) > 0; round++)
            if (round == 20) new java.io.File("/tmp/ready").createNewFile();
    }

    public static void main(String[] arguments) throws Exception {
        checkout();
    }
}
