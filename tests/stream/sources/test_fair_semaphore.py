import threading
import time

from fexpr_stream.sources.fair_semaphore import FairSemaphore


def test_no_more_than_the_places_are_inside_and_nobody_is_starved():
    turnstile, inside, crowds, order = FairSemaphore(2), set(), [], []

    def work(name):
        for _ in range(50):
            with turnstile:
                inside.add(name)
                crowds.append(len(inside))
                order.append(name)
                time.sleep(0.0005)
                inside.remove(name)

    threads = [threading.Thread(target=work, args=(name,), daemon=True) for name in range(8)]
    with turnstile, turnstile:
        for thread in threads:
            thread.start()
    for thread in threads:
        thread.join(30)
    assert (len(order), max(crowds)) == (400, 2)
    assert set(order[:100]) == set(range(8))
