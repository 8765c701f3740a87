/* Writes the voices of a recording to a folder: talker.wav, and ID.wav for each source. */
#ifndef LOCATE_VOICE_FILES_H
#define LOCATE_VOICE_FILES_H

#include "locate/recording.h"

/* Opens the job, which the caller closes, and runs it on a sound. The folder is made if need be. The files appear only
 * if all goes well, and then those of an earlier run go. Any other file with such a name is a reason to refuse. */
bool voice_files_write(struct recording_job *job, struct engine_config config, const char *path, const char *folder,
                       struct error *err);

#endif
