// What the head primitives of every back end do on the host.
#ifndef VOXLACE_DETECTION_BOX_LIST_H
#define VOXLACE_DETECTION_BOX_LIST_H

#include "voxlace/backend/heads.h"

// Keeps blocks for `count` boxes of the list's width, and makes that its count.
vlx_status vlx_box_list_keep(const vlx_queue *queue, int64_t count, vlx_box_list *list);

// Refuses a scan whose cells offer too many choices to number.
vlx_status vlx_head_check_cells(const vlx_head *head, int32_t cells);

#endif
