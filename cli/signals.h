// Makes signals leave no stray file behind.
#ifndef VOXLACE_CLI_SIGNALS_H
#define VOXLACE_CLI_SIGNALS_H

// For the main thread, which writes the results.
void signals_prepare(void);

#endif
