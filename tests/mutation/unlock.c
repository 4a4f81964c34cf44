/* Aborts on unlocking a mutex that nobody holds, which ThreadSanitizer reports at far more cost. */
#include <pthread.h>
#include <stdlib.h>

int checked_unlock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_unlock");
int real_unlock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_unlock");

int checked_unlock(pthread_mutex_t *mutex)
{
    if (pthread_mutex_trylock(mutex) == 0)
        abort();
    return real_unlock(mutex);
}
