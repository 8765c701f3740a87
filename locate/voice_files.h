/* Writes the voices of a recording to a folder: talker.wav, and ID.wav for each source. */
#ifndef LOCATE_VOICE_FILES_H
#define LOCATE_VOICE_FILES_H

#include "locate/recording.h"

/* Runs a locator of voices on a sound, and passes its lines on. The folder is made if need be. The files appear only
 * if all goes well, and then those of an earlier run go. Any other file with such a name is a reason to refuse. */
bool voice_files_write(pinna_locator *locator, const char *path, const char *folder, struct result_reader results,
                       struct error *err);

#endif
